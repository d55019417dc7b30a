"""The file of zones and lines."""

import json

import pytest

from niidmsl_cli import open_run
from tests.pipeline.footage import niidmsl, only_error, read_csv, succeed
from tests.query.planted import Walk, box, plant, write_zones

PEN = box(100, 50, 200, 150)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return plant(tmp_path_factory.mktemp("run"), [Walk([(0, 21, 100), (130, 281, 100)])], 150)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_as_any_editor_saves_it_gives_the_same_result(run, tmp_path, encoding):
    text = json.dumps({"zones": {"Tür 門": PEN}}, indent=2, ensure_ascii=False)
    (tmp_path / "site.json").write_text(text, encoding, newline="\r\n")
    visits = open_run(run, zones=tmp_path / "site.json").cameras[0].visits
    assert visits[["zone", "duration"]].tolist() == [("Tür 門", 2.0)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid JSON"),
        (b'{"zones": {"gate": [[1, 2],]}}', "line 1 column"),
        ('{"zones": {"T\xfcr": []}}'.encode("cp1252"), "not valid JSON in UTF-8"),
        (b"[" * 100_000, "not valid JSON"),
        (b'{"zones": {"gate": [], "gate": []}}', "'gate' is given 2 times"),
        ([PEN], "expected named zones and lines"),
        ({"polygons": [PEN]}, "expected named zones and lines"),
        ({"zone": {"gate": PEN}}, "unknown key 'zone'; did you mean 'zones'?"),
        ({"zones": [PEN]}, "the zones need names"),
        ({"zones": {" ": PEN}}, "empty name"),
        ({"zones": {"gate": PEN[:2]}}, "zone 'gate': expected 3 to"),
        ({"zones": {"gate": [[1, 2], [3], [4, 5]]}}, "zone 'gate': expected 3 to"),
        ({"zones": {"gate": [[1, 2], [3, None], [4, 5]]}}, "zone 'gate': expected 3 to"),
        ({"zones": {"gate": [[1, 2], [3, 1e9], [4, 5]]}}, "zone 'gate': expected 3 to"),
        ({"zones": {"gate": [[0, 0], [5, 5], [9, 9]]}}, "enclose nothing"),
        ({"zones": {"gate": box(0.1, 0.1, 0.9, 0.9)}}, "not as fractions"),
        ({"lines": {"door": PEN}}, "line 'door': expected two different"),
        ({"lines": {"door": [[5, 5], [5, 5]]}}, "line 'door': expected two different"),
        ({"zones": {"gate": PEN}, "scenes": {"gait": [1]}}, "no zone or line 'gait'; did you"),
        ({"zones": {"gate": PEN}, "scenes": {"gate": 1}}, "needs a list of scenes' numbers"),
        ({"zones": dict.fromkeys(range(2001), PEN)}, "the limit is 2,000"),
        ({"zones": {}}, "nothing to count"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_clear_line(run, tmp_path, capsys, content, message):
    path = tmp_path / "site.json"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    assert niidmsl("query", run, "--zones", path, "-o", tmp_path / "out") != 0
    assert message in only_error(capsys)
    assert not (tmp_path / "out").exists()


def test_names_stay_text_in_the_tables(run, tmp_path):
    name = '=cmd|" /c calc"!A1,\nx'
    zones = write_zones(tmp_path / "z.json", zones={name: PEN}, lines={name: PEN[1:3]})
    report = succeed(tmp_path / "out", "query", run, "--zones", zones)
    assert report["cameras"][0]["lines"] == {name: {"left": 1, "right": 0}}
    for table, column in ("crossings", "line"), ("visits", "zone"), ("counts", "line"):
        assert read_csv(tmp_path / f"out/{table}.csv")[0][column] == f"'{name}"


def test_a_zone_beside_the_frame_is_warned_of(run, tmp_path):
    zones = write_zones(tmp_path / "z.json", zones={"pen": PEN, "far": box(900, 0, 990, 90)})
    (warning,) = succeed(tmp_path / "out", "query", run, "--zones", zones)["warnings"]
    assert warning == "gate: these zones or lines lie outside the frame: far"
