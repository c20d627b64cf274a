"""Every image in a Parquet file is examined, and no other cell changes."""

import base64
import io

import numpy as np
import pytest
import tifffile

import ungarble
from tests.datasets.containers import encoded, write_parquet
from tests.datasets.images import by_pillow, tiff
from tests.planted import same
from tests.real import cifar

pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
ORIGINAL = cifar()[:12]
DAMAGED = ORIGINAL ^ 0x80


def test_the_clean_cells_keep_their_bytes(tmp_path):
    write_parquet(source := tmp_path / "in.parquet", [*ORIGINAL, *DAMAGED])
    out = ungarble.repair(source, out=tmp_path / "out.parquet").out
    old, new = (pq.read_table(path).to_pylist() for path in (source, out))
    assert [a == b for a, b in zip(old, new, strict=True)] == [True] * 12 + [False] * 12


def test_each_image_has_a_name_of_its_own(tmp_path):
    one, two = encoded(ORIGINAL[0]), {"bytes": encoded(ORIGINAL[1]), "path": "a.png"}
    columns = {
        "cover": [one, tiff(DAMAGED)],
        "views": [[two, two], []],
        "pair": [{"left": two, "weight": np.nan}, None],
        "named": pa.array([[("a", one)], []], pa.map_(pa.string(), pa.binary())),
    }
    pq.write_table(pa.table(columns), source := tmp_path / "in.parquet")
    result = ungarble.repair(source, out=tmp_path / "out.parquet")
    assert [name for name in result.findings.names if "#" not in name] == [
        *("cover/0", "views/0/0", "views/0/1", "pair/0/left", "pair/1/left", "named/0/0/value")
    ]
    assert (result.findings.examined, result.findings.unread) == (17, [])
    pages = pq.read_table(result.out)["cover"][1].as_py()
    assert same(np.stack(by_pillow(pages)[0]), ORIGINAL)
    assert same(tifffile.imread(io.BytesIO(pages)), ORIGINAL)


def test_a_cell_with_only_a_path_is_not_passed_as_clean(tmp_path):
    cells = [{"bytes": encoded(ORIGINAL[0]), "path": None}, {"bytes": None, "path": "a.png"}, None]
    pq.write_table(pa.table({"image": cells}), tmp_path / "in.parquet")
    assert [each.name for each in ungarble.scan(tmp_path / "in.parquet").unread] == ["1"]


def test_times_that_no_unit_holds_leave_the_file_as_it_is(tmp_path):
    """One column reaches the year 9999, and another counts nanoseconds."""
    columns = {
        "far": pa.array([253_402_214_400] * 12, pa.timestamp("s")),
        "fine": pa.array([1_001] * 12, pa.timestamp("ns")),
        "image": [*map(encoded, DAMAGED)],
    }
    source = tmp_path / "in.parquet"
    pq.write_table(pa.table(columns), source, use_deprecated_int96_timestamps=True)
    result = ungarble.repair(source, out=tmp_path / "out.parquet")
    assert (result.changed, result.out.read_bytes()) == (0, source.read_bytes())
    assert "times" in result.findings.skipped[-1].reason


def test_columns_of_images_that_are_not_read_fail_a_scan(tmp_path):
    file = encoded(ORIGINAL[0])
    columns = {"image": [file], "text": [base64.b64encode(file).decode()], "caption": ["a ship"]}
    columns |= {"values": [ORIGINAL[0].tolist()], "boxes": [np.ones((9, 9)).tolist()]}
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    assert [each.name for each in ungarble.scan(tmp_path / "in.parquet").unread] == [
        "text",
        "values",
    ]
