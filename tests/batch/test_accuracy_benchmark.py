import shutil

import numpy as np
import pytest

from benchmarks import accuracy
from benchmarks.accuracy_copies import COPIES, make_copy
from niidmsl_cli.masks.network.weights import SHIPPED_WEIGHTS
from niidmsl_cli.media.images.stills import read_image
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.scoring import Counts, open_truth
from tests.batch.footage import jobs_of, save_sequence, scene


@pytest.mark.parametrize("kind", COPIES)
def test_a_copys_truth_follows_its_footage(tmp_path, kind):
    sequence = save_sequence(tmp_path / "group" / "road")
    (sequence / "temporalROI.txt").write_text("2 4")
    copy = make_copy(sequence, kind, tmp_path / "copies")
    with open_source(copy) as source:
        truth = open_truth(copy, source.numbers, source.format.width, source.format.height)
        frames = list(source.read(truth.numbers))
    assert truth.numbers.tolist() == ([8, 9, 10] if kind == "reversed" else [1, 2, 3])
    for frame in frames:
        is_square = frame.pixels()[..., 1] < 55  # the floor's green is 90, the square's 20
        assert Counts.of(is_square, *truth.labels(frame.number)).f_measure > 0.8
    if kind == "flipped":
        assert np.array_equal(frames[0].pixels(), scene()[0][1, :, ::-1, ::-1])


def test_table_and_sheet(tmp_path, monkeypatch, capsys):
    save_sequence(tmp_path / "cdnet" / "highway")
    save_sequence(tmp_path / "cdnet" / "unlisted")
    (save_sequence(tmp_path / "sbi" / "broken") / "temporalROI.txt").write_text("?")
    arguments = ["--data", str(tmp_path), "--build", str(tmp_path / "build"), "--jobs", "1"]
    arguments += ["--folds", str(tmp_path)]
    monkeypatch.setattr("sys.argv", ["accuracy", *arguments])
    with pytest.raises(SystemExit, match="shipped weights saw cdnet/highway"):
        accuracy.main()
    shutil.copy(SHIPPED_WEIGHTS, tmp_path / "0.npz")
    assert accuracy.main() == 1

    out = tmp_path / "build" / "jobs-1" / "original"
    f_measure = jobs_of(out)["cdnet/highway"]["cameras"][0]["scores"]["f_measure"]
    lines = [line.split("|")[1:-1] for line in capsys.readouterr().out.splitlines() if "|" in line]
    header, _, *rows = ([cell.strip() for cell in line] for line in lines)
    table = {row[0]: dict(zip(header, row, strict=True)) for row in rows}
    assert table["cdnet/highway"]["F"] == f"{f_measure:.3f}"
    assert table["cdnet/highway"]["Lead"] == f"{f_measure - 0.95:+.2f}"
    assert table["Mean of cdnet"]["Best peer"] == ""
    assert table["Mean of 3"]["F"] == f"{2 * f_measure / 3:.3f}"
    assert read_image(out / "worst-cdnet.png").shape[:2] == (2 * 202, 8 * 244)
