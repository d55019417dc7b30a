"""A scene that starts from a single frame."""

import cv2
import numpy as np

from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.imaging.planes import local_mean, to_planes
from niidmsl_cli.masks.evidence import BLUR_REACH, SHADOW_REACH
from niidmsl_cli.masks.noise import unseen_counts
from niidmsl_cli.scene.engine.background import Sighting
from niidmsl_cli.scene.engine.setup import ViewSetup
from niidmsl_cli.scene.engine.upkeep import LiveScene, Origin
from niidmsl_cli.scene.learning.estimation import choose_probes
from niidmsl_cli.scene.model import detail
from niidmsl_cli.scene.model.fitted import Scene
from niidmsl_cli.scene.views import unfitted_noise


def open_scene(
    frame: Frame,
    setup: ViewSetup,
    origin: Origin,
    same_view: tuple[Sighting, np.ndarray] | None = None,
    like: Scene | None = None,
) -> LiveScene:
    """The frame is the background, except behind the objects that another scene had found.

    `same_view` is that scene's observation of this frame, and its latest mask. A scene that
    is `like` another has that one's noise.
    """
    pixels = frame.pixels(setup.factor)
    level, kept = to_planes(pixels, setup.format), None
    if same_view and cv2.hasNonZero(same_view[1]):
        seen, mask = same_view
        kept = dilated(seen.pose.mask_to_frame(mask), 2 * BLUR_REACH)
        old = np.stack([seen.pose.to_frame(p) for p in seen.evidence.background])
        around = [local_mean(one, kept == 0, SHADOW_REACH) + 1e-3 for one in (level, old)]
        level = np.where(kept > 0, np.minimum(old * around[0] / around[1], 255), level)
    scene = Scene(
        level[None],
        np.ones((1, 1)),
        like.noise if like else unfitted_noise(setup.views),
        like.residual_counts if like else unseen_counts(*level.shape[1:]),
        choose_probes(pixels[None], setup.region, setup.settings.seed),
        detail.blank(setup.format) if setup.factor > 1 else (),
    )
    return LiveScene(scene, setup, origin, kept)
