"""Film the courtyard: each frame with the truth that the renderer knows."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from sample_videos.generator import courtyard
from sample_videos.generator.actors import Actor
from sample_videos.generator.courtyard import SUN
from sample_videos.generator.solids import Hits, Vector, blocked, cast, normalised, passing_near

WIDTH, HEIGHT, RATE = 320, 240, 25
FOREGROUND, SHADOW = 255, 50  # CDnet's labels
_FINE = (2 * HEIGHT, 2 * WIDTH)  # four rays a pixel


@dataclass(frozen=True)
class Camera:
    name: str
    position: Vector
    target: Vector
    zoom: float  # focal length over frame width
    action: Callable[[float], list[Actor]]
    cloud: tuple[float, float]  # the seconds between which a cloud comes over the sun
    gain: Vector  # of red, green and blue
    noise: float  # standard deviation, in grey levels
    speckle: float = 0.0  # share of the pixels that get much stronger noise
    banding: float = 0.0  # standard deviation of the noise that whole rows share


class Film:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._eye = np.array(camera.position, float)
        self._rays = _rays(camera)
        self._scenery = courtyard.scenery()
        self._view = view = cast(self._scenery, self._eye, self._rays)
        sky, sun = _light(view, blocked(self._scenery, view.points, SUN))
        self._sky, self._sun = sky.astype(np.float32), sun.astype(np.float32)
        self._water = np.flatnonzero(courtyard.is_water(view.points))
        is_leafy = np.array([courtyard.is_leafy(solid) for solid in self._scenery])
        leaves = is_leafy[view.solids].reshape(_FINE).astype(np.float32)
        self._leaves = cv2.GaussianBlur(leaves, (0, 0), 2)

    def frame(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """The RGB picture and its truth."""
        seconds = number / RATE
        sunshine = float(np.interp(seconds, self._camera.cloud, (1, 0.5)))
        picture = self._sky + sunshine * self._sun
        picture[self._water] *= courtyard.ripples(self._view.points[self._water], seconds)
        picture = self._swayed(picture, seconds)
        covered, shaded = self._draw_actors(picture, self._camera.action(seconds), sunshine)
        truth = np.zeros((HEIGHT, WIDTH), np.uint8)
        truth[_averaged(shaded) >= 0.5] = SHADOW
        truth[_averaged(covered) >= 0.5] = FOREGROUND
        return self._sensed(_averaged(picture), number), truth

    def _swayed(self, picture: np.ndarray, seconds: float) -> np.ndarray:
        rows, columns = np.indices(_FINE, np.float32)
        gust = self._leaves * np.sin(4.3 * seconds + 0.05 * columns[:1] + 0.08 * rows[:, :1])
        image = picture.reshape(*_FINE, 3)
        moved = cv2.remap(
            image, columns + 2 * gust, rows + gust / 2, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        return moved.reshape(-1, 3)

    def _draw_actors(
        self, picture: np.ndarray, actors: list[Actor], sunshine: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Paint the actors and their shadows; return the rays that show each."""
        view = self._view
        shaded = np.zeros(len(picture), bool)
        for actor in actors:
            near = passing_near(actor, view.points, SUN)
            shaded[near] |= blocked(actor, view.points[near], SUN) & self._sun[near].any(-1)
        picture[shaded] -= 0.9 * sunshine * self._sun[shaded]
        depth = view.distances.copy()
        for actor in actors:
            near = passing_near(actor, self._eye, self._rays)
            hits = cast(actor, self._eye, self._rays[near])
            seen = hits.distances < depth[near]
            sky, sun = _light(hits, blocked(self._scenery, hits.points, SUN))
            picture[near[seen]] = (sky + sunshine * sun)[seen]
            depth[near[seen]] = hits.distances[seen]
        return depth < view.distances, shaded

    def _sensed(self, picture: np.ndarray, number: int) -> np.ndarray:
        camera = self._camera
        random = np.random.default_rng([courtyard.SEED, number, *camera.name.encode()])
        is_speckle = random.random((HEIGHT, WIDTH, 1)) < camera.speckle
        noise = np.where(is_speckle, 25, camera.noise) * random.normal(size=(HEIGHT, WIDTH, 1))
        noise += camera.banding * random.normal(size=(HEIGHT, 1, 1))
        return np.rint(255 * picture * camera.gain + noise).clip(0, 255).astype(np.uint8)


def _rays(camera: Camera) -> np.ndarray:
    forward = normalised(np.subtract(camera.target, camera.position))
    right = normalised(np.cross(forward, (0, 0, 1)))
    down = np.cross(forward, right)
    rows, columns = (np.indices(_FINE).reshape(2, -1).T + 0.5 - np.divide(_FINE, 2)).T
    focal_length = camera.zoom * _FINE[1]
    return normalised(focal_length * forward + np.outer(columns, right) + np.outer(rows, down))


def _light(hits: Hits, in_shade: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the surfaces reflect of the sky's light, and of the full sun's."""
    sky = hits.colours * (0.6 + 0.06 * hits.normals[:, 2:]) * (0.96, 1, 1.05)
    facing = (hits.normals @ SUN).clip(0) * ~in_shade
    return sky, hits.colours * facing[:, None] * (0.56, 0.53, 0.47)


def _averaged(rays: np.ndarray) -> np.ndarray:
    image = rays.astype(np.float32).reshape(*_FINE, -1)
    return cv2.resize(image, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
