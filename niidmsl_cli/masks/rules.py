"""The constants that turn residuals into masks, for all footage.

A score is a pixel's distance from the background in units of its threshold: 1 is undecided.
"""

from typing import NamedTuple


class Rules(NamedTuple):
    # The threshold, in deviations of the pixel's own noise.
    deviations: float = 2.6
    # Least noise, in grey levels: codecs make errors that a still sample does not show.
    brightness_floor: float = 2.2
    colour_floor: float = 2.5
    slope_floor: float = 0.8
    # Least noise as a share of the brightness: faint shade and reflections come with objects.
    shading_floor: float = 0.055
    # Least noise as a shift in pixels: no camera is quite still, and codecs err along edges.
    jitter_floor: float = 0.25
    # Weight of a change of texture beside a change of colour, and the most it multiplies by.
    texture_weight: float = 0.7
    texture_cap: float = 7.0
    # How far the threshold rises in unrest (a gust, a wave), and beside strong evidence.
    unrest_weight: float = 0.8
    glare_weight: float = 0.06
    # Below this share of the contrast next to it, a residual is the blur of that outline.
    halo_share: float = 0.125
    # Shade keeps the colour within this share, the texture within this, and this much light.
    shade_tint: float = 0.04
    kept_texture: float = 0.8
    deep_shade: float = 0.45
    # Beside an object, keeping the colour is enough down to this gain. Grey has no colour to keep.
    cast_shade: float = 0.55
    # The score of a halo or of shade: background, unless an object surrounds it.
    doubtful: float = 0.8
    # The price of an outline, in nats a pixel, and the step in grey levels that halves it.
    outline_price: float = 1.8
    edge_contrast: float = 20.0
    # Nats in favour of a pixel that was foreground in the frame before.
    persistence: float = 0.1
    # A blob stays if its scores exceed `seed` by `seed_mass` in all, plus `seed_density` a pixel.
    seed: float = 1.6
    seed_mass: float = 3.5
    seed_density: float = 0.05
    # Leaves and water have longer tails than a sensor, so among them it needs this much more.
    restless_mass: float = 10.0


RULES = Rules()


def rules_for(channels: int, exposure: float) -> Rules:
    """`exposure` scales what is measured in grey levels."""
    return RULES._replace(
        brightness_floor=RULES.brightness_floor * exposure,
        colour_floor=RULES.colour_floor * exposure,
        slope_floor=RULES.slope_floor * exposure,
        edge_contrast=RULES.edge_contrast * exposure,
        cast_shade=RULES.cast_shade if channels > 1 else 1.0,
    )
