"""What moves through the courtyard, and when."""

import numpy as np

from sample_videos.generator.courtyard import GATE_X, plain
from sample_videos.generator.solids import Paint, Solid, Vector

Actor = list[Solid]

_OFFSTAGE = GATE_X + 2.2


def _cabin(points: np.ndarray) -> np.ndarray:
    x, y, z = abs(points).T
    is_glass = (z < 0.19) & (((x > 0.05) & (x < 0.85)) | (y < 0.62))
    return np.where(is_glass[:, None], (0.14, 0.22, 0.3), (0.85, 0.16, 0.13))


def _wheel(points: np.ndarray) -> np.ndarray:
    is_hub = np.hypot(points[:, 0], points[:, 2]) < 0.17
    return np.where(is_hub[:, None], (0.78, 0.78, 0.8), (0.09, 0.09, 0.1))


def _striped(first: Vector, second: Vector) -> Paint:
    return lambda points: np.where(points[:, 2:] % 0.2 < 0.12, first, second)


def _car(x: float, y: float) -> Actor:
    lamp = plain((1, 0.93, 0.6))
    return [
        Solid((x, y, 0.58), (1.8, 0.76, 0.29), plain((0.85, 0.16, 0.13), 0.05, 2)),
        Solid((x - 0.2, y, 1.13), (0.95, 0.7, 0.27), _cabin),
        *(Solid((x + 1.76, y + dy, 0.68), (0.07, 0.15, 0.08), lamp) for dy in (-0.62, 0.62)),
        *(
            Solid((x + dx, y + dy, 0.34), (0.34, 0.13, 0.34), _wheel, rounded=True)
            for dx in (-1.15, 1.15)
            for dy in (-0.76, 0.76)
        ),
    ]


def _person(x: float, y: float, shirt: Paint, trousers: Paint) -> Actor:
    def limb(
        side: float, top: float, length: float, girth: float, swing: float, paint: Paint
    ) -> Solid:
        centre = (x - np.sin(swing) * length / 2, y + side, top - np.cos(swing) * length / 2)
        return Solid(centre, (girth, girth, 0.56 * length), paint, rounded=True, swing=swing)

    stride = 0.5 * np.sin(3.2 * x)
    return [
        Solid((x, y, 1.24), (0.21, 0.26, 0.4), shirt, rounded=True),
        Solid((x, y, 1.72), (0.135, 0.13, 0.15), plain((0.86, 0.63, 0.49)), rounded=True),
        Solid((x, y + 0.02, 1.79), (0.145, 0.135, 0.11), plain((0.2, 0.13, 0.09)), rounded=True),
        *(limb(0.11 * side, 1.0, 0.95, 0.115, side * stride, trousers) for side in (-1, 1)),
        *(limb(0.29 * side, 1.5, 0.62, 0.075, -side * stride, shirt) for side in (-1, 1)),
    ]


def _ball(x: float, y: float) -> Actor:
    height = 0.3 + 1.1 * abs(np.sin(0.9 * x))
    paint = _striped((1, 0.5, 0.08), (0.98, 0.95, 0.9))
    return [Solid((x, y, height), (0.3, 0.3, 0.3), paint, rounded=True, swing=2 * x)]


def _on_stage(*actors: Actor) -> list[Actor]:
    return [actor for actor in actors if abs(actor[0].centre[0]) < _OFFSTAGE]


def car_then_runners(seconds: float) -> list[Actor]:
    """A car crosses; after a pause, two runners pass each other."""
    run = 3.3 * (seconds - 8.6)
    return _on_stage(
        _car(6.2 * (seconds - 2.2), 0.95),
        _person(run, -0.7, plain((0.98, 0.78, 0.12)), plain((0.13, 0.2, 0.42))),
        _person(-run, 2.6, _striped((0.1, 0.35, 0.85), (0.95,) * 3), plain((0.62, 0.4, 0.16))),
    )


def walker_then_ball(seconds: float) -> list[Actor]:
    """Someone walks in, stands for a second and a half and walks on; later a ball bounces by."""
    walked = np.interp(seconds, (0, 3.2, 4.7, 7.9), (-7.5, 0.15, 0.15, _OFFSTAGE))
    return _on_stage(
        _person(walked, -0.7, plain((0.75, 0.15, 0.45)), plain((0.17, 0.25, 0.4))),
        _ball(-5.5 * (seconds - 10), 0.8),
    )
