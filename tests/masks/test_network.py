"""The fixed-point network and its features, against naive ones in floating point."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.runs import find_runs
from niidmsl_cli.masks.evidence import Evidence, Past
from niidmsl_cli.masks.network import unet
from niidmsl_cli.masks.network.features import TILE, UNIT, features_of
from niidmsl_cli.masks.noise import PlaceNoise, gaussian_counts
from niidmsl_cli.scene.views import unfitted_noise
from tests.scene.synthetic import scenery

NETWORK = unet.load_network()
WEIGHTS = NETWORK.arrays


def view(rng, height, width):
    ground = np.ascontiguousarray(scenery()[:height, :width].transpose(2, 0, 1))
    frame = ground + rng.normal(0, 4, ground.shape)
    frame[:, height // 4 : height // 2 + 1, width // 3 :] = rng.uniform(0, 255, (3, 1, 1))
    counts = gaussian_counts(rng.uniform(1, 6, ground.shape), 50)
    noise = PlaceNoise(list(unfitted_noise(["grey"]).values()), counts, (height, width))
    sway = rng.random((2, *noise.spread.shape), np.float32)
    past = Past(*rng.normal(0, 9, (2, height, width)).astype(np.float32), sway)
    return Evidence(frame.clip(0, 255).astype(np.float32), ground, noise, past)


def naive_differences(seen):
    def squashed(value, half):
        return 2 * value / (np.abs(value) + half)

    def change(new, old):
        return (new - old) / (new + old + 6)

    def gradient(grey):
        wide = np.pad(grey, 1, "edge")
        pairs = (wide[1:-1, 2:], wide[1:-1, :-2]), (wide[2:, 1:-1], wide[:-2, 1:-1])
        return np.array([change(*pair) for pair in pairs])

    new, old, deviation = seen.frame, seen.background, seen.noise.deviation
    light, known, (red, green, blue) = new.mean(axis=0), old.mean(axis=0), change(new, old)
    tint = np.linalg.norm(new - (light + 1) / (known + 1) * old, axis=0)
    edges = gradient(light), gradient(known), gradient(light) - gradient(known)
    residual, (height, width) = light - known, light.shape
    changes = residual, *seen.past[:2], *(np.abs(residual - one) for one in seen.past[:2])
    spread, traffic, returning, returned = (
        one.repeat(2, 0).repeat(2, 1)[:height, :width]
        for one in (seen.noise.spread, seen.noise.traffic, *seen.past.sway)
    )
    wide = np.pad(old, [(0, 0), (7, 7), (7, 7)], constant_values=np.inf)
    shifts = [(7, 7), (0, 7), (14, 7), (7, 0), (7, 14), (4, 4), (4, 10), (10, 4), (10, 10)]
    gaps = [np.abs(new - wide[:, y : y + height, x : x + width]).max(axis=0) for y, x in shifts]
    return [
        *(squashed(one / (deviation + 0.3), 6) for one in changes),
        squashed(tint / (deviation + 0.3), 5),
        squashed(np.abs(new - old).max(axis=0), 25),
        squashed(change(light, known), 0.3),
        squashed(blue - red, 0.1),
        squashed(green - change(light, known), 0.05),
        np.sqrt(known) / 8 - 1,
        light / 128 - 1,
        squashed(deviation, 4) - 1,
        squashed(spread, 4) - 1,
        2 * np.sqrt(traffic),
        *(squashed(np.linalg.norm(one, axis=0), 0.08) for one in edges),
        squashed(np.abs(edges[0][1]), 0.01) - 1,
        np.clip(residual / 64, -2, 2),
        squashed(np.min(gaps, axis=0), 15),
        2 * returning,
        squashed(returned, 8),
    ]


def naive_network(views, tiles):
    def enlarged(image, times):
        return image.repeat(times, -2).repeat(times, -1)

    def layer(name, image, stride=1, least=0):
        weights = WEIGHTS[f"{name}.weight"]
        margin = (weights.shape[2] - 1) // 2
        padded = np.pad(image, [(0, 0), (margin, margin), (margin, margin)])
        windows = sliding_window_view(padded, weights.shape[2:], (1, 2))[:, ::stride, ::stride]
        sums = np.einsum("oiab,iyxab->oyx", weights, windows, optimize=True)
        sums = np.maximum(sums + WEIGHTS[f"{name}.bias"][:, None, None], least)
        return sums * enlarged(tiles, sums.shape[1] // len(tiles))

    skips = [np.max([layer("stem", features_of(one), 2) for one in views], axis=0)]
    for level in range(3):
        image = layer(f"down{level}", skips[-1], 2)
        skips.append(layer(f"down{level}b", image) if level else image)
    image = skips.pop()
    for level in range(3):
        image = layer(f"up{level}", enlarged(image, 2) + skips.pop())
    head = layer("head", image, least=-np.inf)
    return head.reshape(2, 2, *head.shape[1:]).transpose(2, 0, 3, 1).reshape(len(tiles) * TILE, -1)


SIZES = [(1, 1), (3, 17), (16, 16), (47, 33), (96, 128), (119, 159)]


@pytest.mark.parametrize("size", SIZES)
def test_features_are_right_up_to_the_edge_and_zero_beyond_it(size):
    seen = view(np.random.default_rng(0), *size)
    planes = features_of(seen)
    assert np.abs(planes[3:, : size[0], : size[1]] - naive_differences(seen)).max() < 1 / UNIT
    assert not (planes[:, size[0] :].any() or planes[:, :, size[1] :].any())


@pytest.mark.parametrize("seed", range(3 * len(SIZES)))
def test_any_tiles_of_any_views_give_the_naive_result_whatever_came_before(seed):
    rng, size = np.random.default_rng(seed), SIZES[seed % len(SIZES)]
    views = [view(rng, *size) for _ in range(1 + seed // len(SIZES))]
    tiles = rng.random([-(-side // TILE) for side in size]) < 0.6
    tiles[-1, -1] = True
    NETWORK.evaluate([view(rng, 120, 160)], find_runs(np.ones((8, 10))))
    log_odds = NETWORK.evaluate(views, find_runs(tiles))[0] / UNIT
    inside = tiles.repeat(TILE, 0).repeat(TILE, 1)
    assert np.abs(log_odds - naive_network(views, tiles))[inside].max() < 0.15
    assert (log_odds[~inside] < -20).all()


@pytest.mark.parametrize("content", [b"", b"PK\3\4 cut short", b"text", "of other inputs"])
def test_unusable_weights_get_one_line(tmp_path, content):
    path = tmp_path / "weights.npz"
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        np.savez(path, **WEIGHTS | {"stem.weight": WEIGHTS["stem.weight"][:, :14]})
    with pytest.raises(InputError, match="cannot be loaded as the network's weights"):
        unet.load_network(path)
