"""Objects pasted into crops, with the shadows and the light that they cast."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from training.crops import SIDE, Canvas, Crop, overlap
from training.figures import MARGIN, Figure, Library, any_path, crossing, figure, lane
from training.moments import BACKGROUND, OBJECT, UNKNOWN
from training.patterns import between, blurred, colour, field, picture, white_noise
from training.troubles import dusk


def paste(random: Generator, crop: Canvas, body: Figure, is_faint: bool) -> None:
    height, width = body.opacity.shape
    distances = np.abs(np.add(body.places, (height / 2, width / 2)) - SIDE / 2).max(axis=1)
    here, part = overlap(*body.places[distances.argmin() if crop.is_clip else 0], height, width)
    inside = body.opacity[part] > 0.5
    if not inside.any():
        return
    ground, noise = crop.background[here][inside].mean(axis=0), crop.deviation[here].mean()
    if body.colours is not None and random.random() < 0.8:
        order = random.permutation(3) if random.random() < 0.4 else np.arange(3)
        colours = body.colours[..., order] * between(random, 0.4, 1.4)
    else:
        colours = picture(random, height, width, int(random.choice([0, 0, 2, 6])))
    if random.random() < 0.8:  # the dark dims objects too, unless they glow
        colours = colours * min(ground.mean() / 70 + 0.25, 1)
    if crop.is_grey and random.random() < 0.2:  # warm, or dyed
        colours = ground + between(random, 20, 150) + 0.3 * (colours - colours.mean())
    elif is_faint:  # camouflage: about the colour of the ground, but not its texture
        colours = colours - (colours[part][inside].mean(axis=0) - ground) * random.uniform(
            0.6, 0.95
        )
    elif random.random() < 0.12:  # dark fur or cloth, as plain as a shadow
        sheen = 1 + between(random, 0.02, 0.3) * field(
            random, height, width, max(height, width) / 2
        )
        colours = ground * between(random, 0.05, 0.4) * np.maximum(sheen, 0)
    grain = min(noise, crop.deviation.min() * 1.5) * 0.7 * (not crop.is_clip)
    # A small object needs more contrast to be told from noise, and nobody could tell one with less.
    needed = (1.7 * noise + 1.5 + 0.008 * ground.mean()) * (1 + 7 / body.opacity.sum() ** 0.5)
    if random.random() < 0.2 and body.opacity.sum() < 1000:  # far away in fog
        usual = np.abs(colours[part][inside] - ground).mean() + 1
        colours = ground + (colours - ground) * min(between(random, 1.3, 3) * needed / usual, 1)
    for index, (frame, place) in enumerate(zip(crop.frames, body.places, strict=True)):
        there, shown = overlap(*place, height, width)
        if not colours[shown].size:
            continue
        skin = colours[shown] + grain * white_noise(random, *colours[shown].shape)
        frame[there] += body.opacity[shown][..., None] * (skin - frame[there])
        if index < len(crop.labels) and (inside := body.opacity[shown] > 0.5).any():
            gaps = np.minimum(frame[there][inside], 255) - np.minimum(
                crop.background[there][inside], 255
            )
            contrast = np.abs(gaps.mean(axis=1)) if crop.is_grey else np.abs(gaps).max(axis=1)
            labels = crop.labels[index][there]
            if contrast.mean() > needed:
                labels[inside] = OBJECT
            elif contrast.mean() > needed / 3:
                labels[inside & (labels == BACKGROUND)] = UNKNOWN


def cast_shadows(random: Generator, crop: Canvas, bodies: Sequence[Figure]) -> None:
    """Each silhouette laid on the ground from its feet, or moved a little as a car's is."""
    is_hard = random.random() < 0.65
    darkness = (
        random.uniform(0.35, 0.72 if crop.is_grey else 0.88)
        if is_hard
        else random.uniform(0.08, 0.45)
    )
    sky = random.uniform(-0.25, 0.45) * darkness
    tint = 1 + sky * np.array([-0.5, random.uniform(-0.2, 0.6), random.uniform(0.3, 1)], "f")
    ground = crop.background + 1e-3
    # A camera's curve is flat in the dark, so shade has less contrast than its share.
    flattened = ground + random.uniform(0, 0.5) * is_hard * (blurred(ground, 3) - ground)
    shaded = (1 - darkness) * tint * flattened
    if is_hard and random.random() < 0.5:  # the sun comes through leaves, and a shadow ends that
        dapples = field(random, SIDE, SIDE // int(random.integers(1, 4)), between(random, 4, 30))
        sun = np.clip(cv2.resize(dapples, (SIDE, SIDE)) * random.uniform(0.2, 0.8) + 0.6, 0.1, 1.3)
        light = (shaded + sun[..., None] * (ground - shaded)) / ground
        crop.frames[:], ground = [frame * light for frame in crop.frames], ground * light
        crop.background = ground
    loss = (ground - shaded).astype(np.float32)
    lean, length = (
        random.uniform(-2, 2),
        random.choice([1, 1, -1]) * between(random, 0.15, 1.1),
    )
    softness = random.uniform(0.5, 1.8) if is_hard else between(random, 1, 5)
    shades = np.zeros((len(crop.frames), SIDE, SIDE), np.float32)
    is_low = random.random() < 0.7
    for body in bodies:
        height, width = body.opacity.shape
        feet = height - MARGIN - 1
        shear = np.array([[1, -lean, lean * feet], [0, -length, (1 + length) * feet]])
        if width > height and is_low:
            shear = np.array([[1, 0, 0.2 * lean * width], [0, 1, 0.4 * abs(length) * height]])
        for shade, (top, left) in zip(shades, body.places, strict=True):
            if max(-top, -left, top - SIDE, left - SIDE) < 3 * max(height, width):
                moved = shear + np.array([[0, 0, left], [0, 0, top]])
                np.maximum(shade, cv2.warpAffine(body.opacity, moved, (SIDE, SIDE)), out=shade)
    per_light = loss / np.maximum(ground, 1e-3)
    for frame, shade in zip(crop.frames, shades, strict=True):
        lost = np.minimum(np.minimum(frame * per_light, loss), np.maximum(frame - shaded, 0) + 3)
        frame -= blurred(shade, softness)[..., None] * lost


def shine(random: Generator, crop: Canvas, body: Figure) -> None:
    """Headlights on an object that has been pasted, with their glare and their pools."""
    height, width = body.opacity.shape
    hue = np.array([1, (green := random.uniform(0.5, 1)), green**3 * random.uniform(0.6, 1.1)])
    reach, radius = (
        random.uniform(0.6, 2.2) * height,
        max(round(width * random.uniform(0.04, 0.1)), 1),
    )
    wet, slant = random.random() < 0.6, random.uniform(-0.7, 0.7)
    strength = (hue * random.uniform(60, 330)).astype(np.float32)
    ripples = np.maximum(1 + wet * 0.3 * field(random, SIDE, SIDE, between(random, 1.5, 5)), 0)
    for labels, place in zip(crop.labels, body.places, strict=False):
        there, shown = overlap(*place, height, width)
        labels[there][body.opacity[shown] > 0.5] = OBJECT  # however dark, its lamps give it away
    for frame, (top, left) in zip(crop.frames, body.places, strict=True):
        lamps, pools, solid = np.zeros((3, SIDE, SIDE), np.float32)
        there, shown = overlap(top, left, height, width)
        solid[there] = body.opacity[shown]
        for share in (0.27, 0.73):
            x, y = left + share * width, top + 0.65 * height
            cv2.circle(lamps, (int(x), int(y)), radius, 1, -1)
            centre = int(x + (not wet) * slant * reach / 2), int(top + height + reach / 2.5)
            axes = int(width * (0.1 if wet else 0.45)) + 1, int(reach / 2)
            cv2.ellipse(pools, centre, axes, -40 * slant * (not wet), 0, 360, 1, -1)
        pool = (blurred(pools, max(width / (12 if wet else 6), 1)) * (1 - solid))[..., None]
        frame += pool * strength * ripples * (1 if wet else frame / (frame.mean() + 10) * 0.5)
        frame += (
            blurred(lamps, 1.5 * radius)[..., None] * strength
            + 255 * blurred(lamps, 0.7)[..., None]
        )


def add_objects(random: Generator, crops: Sequence[Crop], library: Library) -> None:
    """The same objects in each view. Further views are of heat or a dye, and have no shadows."""
    first = crops[0]
    size = between(random, 3, 20) if random.random() < 0.25 else between(random, 14, 230)
    count = random.choice([0, 1, 1, 1, 2, 3]) + (size < 30) * random.choice([0, 0, 4])
    sizes = (max(size * random.uniform(0.7, 1.3), 3) for _ in range(count))
    bodies = [figure(random, library, one, any_path(random, first.times)) for one in sizes]
    is_night = 10 < size < 80 and random.random() < 0.08
    if is_night:
        dusk(random, first)
    elif size > 10 and random.random() < (0.3 if first.is_grey else 0.6):
        paths = [any_path(random, first.times)] * (random.random() < 0.15)
        unseen = [figure(random, library, size, path).raised(0.7) for path in paths]
        # The feet are put in view, or the shadow would seldom be.
        bodies = [one.raised(random.uniform(0, 0.45)) for one in bodies]
        cast_shadows(random, first, bodies + unseen)
    for view, crop in enumerate(crops):
        crop.is_grey |= view > 0
        if random.random() < 0.1:
            leave_trace(random, crop, figure(random, library, size, any_path(random, first.times)))
    for body in bodies:
        shows = random.random(len(crops)) < 0.65
        shows[random.integers(len(crops))] = True
        for view in np.flatnonzero(shows):
            paste(random, crops[view], body, is_faint=random.random() < 0.25)
        if is_night and shows[0]:
            shine(random, first, body)


def add_lone_shadow(random: Generator, crop: Crop, library: Library) -> None:
    """Of something out of view, such as a bird or a passer-by."""
    body = figure(random, library, between(random, 20, 120), any_path(random, crop.times))
    shade = blurred(np.pad(body.opacity, 8), between(random, 0.9, 5))[..., None]
    darkness = random.uniform(0.15, 0.55) * (1 + 0.05 * random.standard_normal(3))
    for frame, (top, left) in zip(crop.frames, body.places, strict=True):
        there, shown = overlap(top - 8, left - 8, *shade.shape[:2])
        frame[there] *= 1 - darkness * shade[shown]


def add_traffic(random: Generator, clip: Canvas, library: Library) -> None:
    """Objects that cross a clip, hardly leave their places, fill its lanes or swing before it."""
    kind, times = (
        random.choice(["crossing", "slow", "lanes", "hanging"], p=[0.35, 0.2, 0.35, 0.1]),
        clip.times,
    )
    size = between(random, 8, 130 if kind == "crossing" else 50)
    if kind == "lanes":
        size = between(random, 4, 90)
        paths = [path for _ in range(random.integers(1, 4)) for path in lane(random, times, size)]
    elif kind == "hanging":
        size = between(random, 50, 140)
        swings = [
            np.sin(times * between(random, 0.1, 0.4) + random.uniform(0, 6.3)) for _ in "abcd"
        ]
        paths = [crossing(random, size * swing, 1.2 * len(times)) for swing in swings]
    else:
        reach = (SIDE + size) * 1.6 if kind == "crossing" else size
        paths = [crossing(random, times, reach * random.uniform(0.3, 1.3)) for _ in range(3)]
        paths = paths[: random.integers(1, 4)]
    bodies = [figure(random, library, size * random.uniform(0.75, 1.25), path) for path in paths]
    if size > 8 and random.random() < 0.45:
        cast_shadows(random, clip, bodies)
    for body in bodies:
        paste(random, clip, body, is_faint=random.random() < 0.2)


def add_particles(random: Generator, clip: Canvas) -> None:
    """Many faint spots, some of them out of focus, that wander at random."""
    count, radius = round(between(random, 25, 300)), between(random, 0.7, 2)
    noise, sign = float(np.median(clip.deviation)), random.choice([-1, -1, 1])
    least, tint = max(3 * noise, 6), clip.background.mean(axis=(0, 1)) + 20
    tint /= tint.max()
    peaks = least * between(random, 1.8, 5) * random.uniform(0.2, 1, count) ** 1.5
    steps = random.normal(0, between(random, 0.25, 1.1), (len(clip.frames), count, 2))
    places = (random.uniform(0, SIDE, (count, 2)) + steps.cumsum(axis=0)) % SIDE
    for frame, labels, now in zip(clip.frames, clip.labels, places, strict=True):
        down, across = np.exp(-0.5 * ((np.arange(SIDE) - now.T[..., None]) / radius) ** 2)
        spots = (down.T * peaks) @ across
        frame += sign * spots[..., None] * tint
        tops = cv2.dilate(spots, None, iterations=2)
        labels[(spots > least / 3) & (labels == BACKGROUND)] = UNKNOWN
        labels[(tops > least) & (spots > 0.4 * tops)] = OBJECT


def leave_trace(random: Generator, crop: Crop, body: Figure) -> None:
    """A faint smear that a slow object has left in the background."""
    there, shown = overlap(*body.places[0], *body.opacity.shape)
    weight = blurred(body.opacity, 1.5)[shown][..., None] * between(random, 0.02, 0.3)
    crop.background[there] += weight * (colour(random) - crop.background[there])
