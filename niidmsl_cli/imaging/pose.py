"""Where a camera is aimed, relative to its scene."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np


@dataclass(frozen=True)
class Pose:
    """An affine map from the scene's pixels to a frame's, at working size.

    Its methods take images that are `scale` times the working size.
    """

    terms: tuple[float, ...] = (1, 0, 0, 0, 1, 0)

    @classmethod
    def of(cls, matrix: np.ndarray) -> Pose:
        return cls(tuple(matrix[:2].ravel().tolist()))

    @cached_property
    def matrix(self) -> np.ndarray:
        """(3, 3)."""
        return np.array([*self.terms, 0, 0, 1], float).reshape(3, 3)

    @cached_property
    def is_still(self) -> bool:
        return self == STILL

    def after(self, earlier: Pose) -> Pose:
        return self if earlier.is_still else Pose.of(self.matrix @ earlier.matrix)

    def shift(self, shape: tuple[int, ...], since: Pose | None = None) -> float:
        """How far the frame's corners have moved on average, in pixels."""
        height, width = shape[:2]
        corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
        return float(np.hypot(*((self.matrix - (since or STILL).matrix)[:2] @ corners)).mean())

    def to_scene(self, image: np.ndarray, scale: float = 1) -> np.ndarray:
        return self._warp(image, scale, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def to_frame(self, image: np.ndarray, scale: float = 1, blends: bool = True) -> np.ndarray:
        return self._warp(image, scale, cv2.INTER_LINEAR if blends else cv2.INTER_NEAREST)

    def mask_to_frame(self, mask: np.ndarray, scale: int = 1) -> np.ndarray:
        if self.is_still:
            return mask
        return cv2.threshold(self.to_frame(mask, scale), 127, 255, cv2.THRESH_BINARY)[1]

    def unseen(self, shape: tuple[int, ...]) -> np.ndarray:
        """Where the scene has pixels that the frame does not."""
        whole, flags = np.full(shape, 255, np.uint8), cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        return cv2.warpAffine(whole, self.matrix[:2], shape[::-1], flags=flags) < 255

    def _warp(self, image: np.ndarray, scale: float, flags: int) -> np.ndarray:
        if self.is_still:
            return image
        matrix, size = self.matrix[:2] * [1, 1, scale], (image.shape[1], image.shape[0])
        warped = cv2.warpAffine(image, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return warped.reshape(image.shape)


STILL = Pose()
