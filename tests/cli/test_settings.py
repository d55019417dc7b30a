import json
import pickle
import random
from datetime import timedelta

import numpy as np
import pytest

from niidmsl_cli.errors import UsageError
from niidmsl_cli.options.settings import DEFAULT_OUTPUTS, SETTING_NAMES, Settings


def test_every_spelling_of_a_time_means_the_same():
    chance = random.Random(0)
    for _ in range(300):
        time = timedelta(milliseconds=chance.randrange(1, 86_400_000))
        seconds = time.total_seconds()
        minutes, rest = divmod(seconds, 60)
        for text in (
            str(time),
            f"{seconds}s",
            f"{round(seconds * 1000)}ms",
            f"{seconds / 60:.12f}m",
            f"{seconds / 3600:.12f}h",
            f"{minutes:.0f}:{rest:06.3f}",
        ):
            settings = Settings(start=text, absorb_after=text, offset=f"-{text}")
            assert settings.start == time
            assert settings.absorb_after == pytest.approx(seconds) == -settings.offset[0]


@pytest.mark.parametrize(
    "text", ["", "s", "1:60", "1:61:00", "-3", "-3s", "1.5", "inf", "1e99s", "1/0"]
)
def test_what_is_no_frame_and_no_time_is_refused(text):
    with pytest.raises(UsageError, match="--end"):
        Settings(end=text)


def test_a_bare_number_is_a_frame_or_seconds():
    settings = Settings(start="12", end=np.int64(30), merge_gap="12", fps="30000/1001")
    assert (settings.start, settings.end, settings.merge_gap) == (12, 30, 12.0)
    assert settings.fps == (30000 / 1001,)


def test_output_groups_combine():
    assert Settings(write="model, default").write == (*DEFAULT_OUTPUTS, "model")
    assert Settings(write="none").write == ()


def test_settings_survive_json_and_pickle():
    settings = Settings(start="100s", end=9, roi="a.png", offset=[0, "-1.5s"], rank=3, write="none")
    assert Settings().updated(json.loads(json.dumps(settings.as_json()))) == settings
    assert pickle.loads(pickle.dumps(settings)) == settings


@pytest.mark.parametrize("name", SETTING_NAMES)
def test_odd_values_are_taken_or_refused_but_never_crash(name):
    for value in (
        None,
        True,
        -1,
        0,
        2.5,
        float("nan"),
        10**400,
        "",
        "x",
        "9" * 5000,
        [],
        [[1]],
        {},
    ):
        try:
            json.dumps(Settings(**{name: value}).as_json(), allow_nan=False)
        except UsageError as error:
            assert "--" in str(error)
