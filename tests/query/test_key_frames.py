"""Events from a few frames are those from every frame."""

import numpy as np
import pytest

from niidmsl_cli import open_run
from niidmsl_cli.events.key_frames import key_frames
from niidmsl_cli.events.log import EventLog
from niidmsl_cli.index.reader import Index
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.tracking.records import Box, Change, Moment, Record, Sighting
from tests.query.planted import Walk, plant, store

FRAMES = 4000


def eventful(seed):
    """Objects that are believed late, fidget, rest and vanish, among gaps, cuts and left things."""
    rng = np.random.default_rng(seed)
    steps = np.where(rng.random(FRAMES) < 0.001, 30, rng.uniform(0.03, 0.05, FRAMES))
    times = np.cumsum(steps).round(6).tolist()
    seen, ended = [[] for _ in times], [[] for _ in times]
    for track, first in enumerate(np.sort(rng.integers(0, FRAMES - 700, 14)).tolist(), 1):
        believed, last = first + rng.integers(20), first + rng.integers(20, 600)
        x, speed, area, is_moving, is_seen = 50.0, rng.choice([0, 0.1, 2]), 400, True, True
        for frame in range(first, last):
            is_moving ^= rng.random() < 0.02
            is_seen ^= rng.random() < (0.005 if is_seen else 0.03)
            x += speed * is_moving + rng.normal(0, 0.3)
            area = max(area + int(rng.integers(-9, 10)), 50)
            if is_seen:
                shape = Box(int(x), 9, 20, 20), area, round(x, 2), 19.0
                sighting = Sighting(frame, times[frame], track, *shape, bool(is_moving))
                seen[max(frame, believed)].append(sighting)
        ended[last + rng.integers(50)].append(track)
    for frame, time in enumerate(times):
        changes = []
        if frame > 50 and rng.random() < 0.002:
            state = str(rng.choice(["put down", "gone", "appeared"]))
            since, track = Moment(frame - 5, times[frame - 5]), int(rng.integers(1, 15))
            changes = [Change(frame, state, since, Box(frame, 0, 9, 9), 81, track)]
        yield Record(
            frame,
            time,
            1 + frame // 1700,
            sightings=seen[frame],
            ended=ended[frame],
            changes=changes,
            open_frames=20,
        )


@pytest.mark.parametrize("seed", range(24))
def test_they_give_the_events_of_all_the_frames(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("niidmsl_cli.index.writer.CHUNK_FRAMES", (1500, 20)[seed % 2])
    options = {"merge_gap": (0, 1, 4)[seed % 3], "min_duration": (0.1, 3)[seed // 12]}
    log = EventLog(1 / 25, Settings(**options))
    for record in eventful(seed):
        log.add(record)
    log.close()
    assert (
        open_run(store(tmp_path, eventful(seed)), **options).cameras[0].events == log.events != []
    )


def test_few_frames_of_a_steady_walk_are_needed(tmp_path):
    run = plant(tmp_path, [Walk([(100, 0, 100), (600, 1000, 100)])], 1000)
    (block,) = Index(run / "index.sqlite").cameras[0].blocks()
    assert len(key_frames(block)) < 30
