"""A picture of each scene without its objects, to draw paths and zones on."""

import math
from collections import Counter
from collections.abc import Callable

import cv2
import numpy as np

from niidmsl_cli.imaging.resample import resize
from niidmsl_cli.index.reader import IndexedCamera
from niidmsl_cli.scene.types import Separation

SIDE, JPEG_QUALITY = 1920, 80
FRAMES_BETWEEN = 7500
GREY = 128


def size_within(shape: tuple[int, ...], side: int) -> tuple[int, int]:
    """The width and height of an image that is reduced, if it must be, to this longer side."""
    share = min(side / max(shape[:2]), 1)
    return math.ceil(shape[1] * share), math.ceil(shape[0] * share)


def read_backdrop(camera: IndexedCamera, scene: int, size: tuple[int, int]) -> np.ndarray:
    """RGB of this width and height; grey if the index has none, as after a kill."""
    jpeg = np.frombuffer(camera.backdrop(scene) or b"\0", np.uint8)
    rgb = cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)
    return resize(np.full((1, 1, 3), GREY, np.uint8) if rgb is None else rgb, *size)


class Backdrops:
    """Gives `keep` a scene's number and JPEG now and then, and as the scene ends."""

    def __init__(self, factor: int, keep: Callable[[int, bytes], None]) -> None:
        self._factor, self._keep = factor, keep
        self._latest: Separation | None = None
        self._shown, self._pictured = Counter[int](), Counter[int]()  # frames, by scene

    def add(self, separation: Separation) -> None:
        if scene := separation.scene:
            if self._latest and self._latest.scene != scene:
                self.close()
            self._latest = separation
            self._shown[scene] += 1
            if self._shown[scene] % FRAMES_BETWEEN == 0:
                self._picture(separation, scene)

    def close(self) -> None:
        """A scene that keeps returning is pictured ever more rarely."""
        scene = self._latest and self._latest.scene
        if self._latest and scene and self._shown[scene] >= 2 * self._pictured[scene]:
            self._picture(self._latest, scene)

    def _picture(self, separation: Separation, scene: int) -> None:
        self._pictured[scene] = self._shown[scene]
        rgb = separation.aim.to_scene(separation.background_image(), self._factor)
        rgb = resize(rgb, *size_within(rgb.shape, SIDE))
        options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1]
        self._keep(scene, jpeg.tobytes())
