"""`niidmsl fit` and `fit_views`."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse

from niidmsl_cli.cli.main import run
from niidmsl_cli.errors import NiidmslError
from niidmsl_cli.matrices import fit_views
from tests.solver.planted import distance, plant

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_three_formats_with_gaps_and_automatic_rank(capsys):
    views, clean, _ = plant((40, 30, 20), 60, 2, outliers=0.05, missing=0.1)
    np.save("a.npy", views[0])
    io.savemat("b.mat", {"anything": views[1]})
    text = "\r\n".join(",".join(map(str, row)) for row in views[2].tolist())
    Path("c.CSV").write_text(text.replace("nan", ""), encoding="utf-8-sig")

    assert run(["fit", "a.npy", "b.mat", "c.CSV", "--json"]) == 0
    report = json.loads(Path("a_niidmsl/report.json").read_text())
    assert report == json.loads(capsys.readouterr().out)
    assert (report["model"]["rank"], report["warnings"]) == (2, [])
    assert report["model"]["views"][2]["components"][0]["variance"] == pytest.approx(0.01, rel=0.1)
    results = [np.load(f"a_niidmsl/reconstruction_{number}.npy") for number in (1, 2, 3)]
    assert distance(results, clean) < 0.04
    with np.load("a_niidmsl/model.npz") as model:
        assert model["basis_3"] @ model["coefficients"] == pytest.approx(results[2])

    assert run(["fit", "a.npy"]) == 1
    assert run(["fit", "a.npy", "--overwrite"]) == 0
    assert not Path("a_niidmsl/reconstruction_2.npy").exists()


def test_cell_array_with_samples_in_rows(capsys):
    views, clean, _ = plant((20, 30), 50, 2)
    cells = np.empty(2, object)
    cells[:] = [views[0].T, sparse.csc_matrix(views[1].T)]
    io.savemat("set.mat", {"X": cells, "labels": np.ones(50)})
    assert run(["fit", "set.mat"]) == run(["fit", "set.mat:X"]) == 1
    choose, transpose = capsys.readouterr().err.splitlines()
    assert "(X, labels)" in choose and "try --transpose" in transpose

    assert run(["fit", "set.mat:X", "--transpose", "--rank", "2"]) == 0
    assert distance([np.load("set_niidmsl/reconstruction_2.npy").T], clean[1:]) < 0.04


@pytest.mark.parametrize("factor", [1e-100, -0.37, 1e100])
def test_rescaling_the_data_rescales_the_result(factor):
    views = plant((40, 30), 60, 3, outliers=0.1, missing=0.1).views
    plain, scaled = fit_views(views), fit_views([view * factor for view in views])
    assert (scaled.rank, scaled.iterations) == (plain.rank, plain.iterations)
    assert distance([one / factor for one in scaled.reconstructions], plain.reconstructions) < 1e-6
    assert scaled.noise[1].variances / factor**2 == pytest.approx(plain.noise[1].variances)


def test_a_large_offset_costs_one_component_and_no_accuracy():
    views, clean, _ = plant((80, 60), 70, 2)
    fitted = fit_views([view + 1000 for view in views])
    assert fitted.rank == 3
    assert distance([one - 1000 for one in fitted.reconstructions], clean) < 0.04


@pytest.mark.parametrize("unit", [1, 1 / 255])
def test_clipped_rows_of_quantised_data_do_not_collapse_a_variance(unit):
    frames = np.round(100 + 20 * plant((200,), 80, 1).views[0])
    frames[:80] = 255
    (mixture,) = fit_views([frames * unit], 2).noise
    assert mixture.variances[0] == pytest.approx(unit**2 / 12, rel=0.01)


def test_masked_entries_are_missing_and_empty_rows_are_reported():
    (view,), (clean,), _ = plant((30,), 40, 1)
    hidden = np.zeros(view.shape, bool)
    hidden[0], hidden[5, :25] = True, True
    fitted = fit_views([np.ma.array(np.where(hidden, 0, view), mask=hidden)], 1, noise="gaussian")
    assert distance([fitted.reconstructions[0][1:]], [clean[1:]]) < 0.04
    assert fitted.warnings == ["rows of view 1 with no entries are reconstructed as 0 (1 of them)"]


@pytest.mark.parametrize(
    ("views", "options", "message"),
    [
        ([], {}, "1 to 64 views"),
        (np.ones((3, 4)), {}, "in a list"),
        ([np.ones((3, 4)), np.ones((2, 5))], {}, "view 2 has 5 samples"),
        ([np.ones((2, 3, 4))], {}, "shape"),
        ([[[1, 2], [3]]], {}, "differ in length"),
        ([np.ones((3, 4), complex)], {}, "real numbers"),
        ([[[1, np.inf]]], {}, "infinite"),
        ([[[1e200, 1]]], {}, "rescale"),
        ([np.full((3, 4), np.nan)], {}, "every entry"),
        ([np.broadcast_to(1.0, (10**6, 10**6))], {}, "GB of memory"),
        ([np.ones((3, 4))], {"rank": 0}, "--rank"),
        ([np.ones((3, 4))], {"noise": "gausian"}, "gaussian"),
    ],
)
def test_bad_arguments_are_named(views, options, message):
    with pytest.raises(NiidmslError, match=message):
        fit_views(views, **options)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"1.5,2\n3\n", "line 2 has 1 columns, not 2"),
        ("a.csv", b"", "no numbers"),
        ("a.npy", b"\x80\x04K\x01.", "not a readable"),
        ("a.mat", b"nonsense" * 30, "not a readable"),
        ("a.mat", b"MATLAB 7.3".ljust(124) + b"\x00\x02IM", "-v7"),
        ("a.xlsx", b"1", ".npy, .mat, .csv"),
        ("a.npy", None, "No such file"),
    ],
)
def test_bad_files_get_one_line_and_no_folder(name, content, message, capsys):
    if content is not None:
        Path(name).write_bytes(content)
    assert run(["fit", name]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line and message in line
    assert [path.name for path in Path().iterdir()] in ([name], [])


def test_damage_that_crashes_the_mat_reader_gets_one_line(capsys):
    io.savemat("a.mat", {"X": np.ones((6, 8))})
    content = bytearray(Path("a.mat").read_bytes())
    assert content[176] == 9  # the type of the numbers: double
    content[176] = 0
    Path("a.mat").write_bytes(content)
    assert run(["fit", "a.mat"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "a.mat: not a readable" in line


def matlab_string(name):
    """A variable of class `string`, laid out as MATLAB stores any object."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def flags(kind):
        return element(6, struct.pack("<II", kind, 0))

    shape, reference = struct.pack("<2i", 6, 1), struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1)
    numbers = flags(13) + element(5, shape) + element(1, b"") + element(6, reference)
    names = b"".join(element(1, text) for text in (name.encode(), b"MCOS", b"string"))
    return element(14, flags(17) + names + element(14, numbers))


def test_objects_beside_a_matrix_are_passed_over():
    (view,), (clean,), _ = plant((30,), 40, 1)
    io.savemat("a.mat", {"X": view, "note": "text", "options": {"rank": 1}})
    saved = Path("a.mat").read_bytes()
    Path("a.mat").write_bytes(saved[:128] + matlab_string("a") + saved[128:] + matlab_string("b"))
    for given in ("a.mat", "a.mat:X"):
        assert distance(fit_views([given], 1).reconstructions, [clean]) < 0.04
    with pytest.raises(NiidmslError, match=r"one of its matrices \(X\)"):
        fit_views(["a.mat:b"])


def test_a_header_of_numbers_is_left_out_with_a_warning():
    (view,), (clean,), _ = plant((30,), 40, 1)
    np.savetxt("a.tsv", view, delimiter="\t", header="\t".join(map(str, range(40))), comments="")
    fitted = fit_views(["a.tsv"], 1)
    assert distance(fitted.reconstructions, [clean]) < 0.04
    assert fitted.warnings == ["a.tsv: took the numbers in line 1 for labels and left them out"]
