"""The sample clips, and how they are stored."""

from pathlib import Path

import av

from sample_videos.generator.actors import car_then_runners, walker_then_ball
from sample_videos.generator.camera import HEIGHT, RATE, WIDTH, Camera, Film

FRAMES = 300
_CLOUD = (4.3, 5.8)

CAMERAS = (
    Camera("cam1", (0.3, -10, 6), (0, 1, 0.5), 1.0, car_then_runners, _CLOUD, (1, 1, 1), 1.5),
    Camera(
        "cam2", (-5.8, -7.5, 5), (0.6, 1, 0.4), 0.95, car_then_runners, _CLOUD, (0.9, 0.96, 1.03), 4
    ),
    Camera(
        "cam3",
        (5.8, -6.5, 6.5),
        (-0.6, 1, 0.2),
        0.95,
        car_then_runners,
        _CLOUD,
        (1.05, 1, 0.92),
        noise=2,
        speckle=0.004,
        banding=1,
    ),
    Camera("pond", (-0.5, -9, 3.6), (-0.5, 0, 0.7), 1.1, walker_then_ball, (7, 8.5), (1, 1, 1), 2),
)


def write_clip(camera: Camera, folder: Path) -> None:
    """Write `<name>.mp4`, and its truth without loss as `truth/<name>.mkv`."""
    (folder / "truth").mkdir(parents=True, exist_ok=True)
    film = Film(camera)
    exact = {"fflags": "+bitexact"}
    with (
        av.open(folder / f"{camera.name}.mp4", "w", options=exact) as footage,
        av.open(folder / "truth" / f"{camera.name}.mkv", "w", options=exact) as truth,
    ):
        size = {"width": WIDTH, "height": HEIGHT}
        pictures = footage.add_stream("libx264", RATE, {"crf": "21", "threads": "1"}, **size)
        masks = truth.add_stream("ffv1", RATE, pix_fmt="gray", **size)
        for number in range(FRAMES):
            picture, mask = film.frame(number)
            footage.mux(pictures.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            truth.mux(masks.encode(av.VideoFrame.from_ndarray(mask, "gray")))
        footage.mux(pictures.encode())
        truth.mux(masks.encode())
