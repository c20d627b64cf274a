"""Rows of pixels, as people and their spreadsheets save them."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ungarble
from tests.planted import same
from tests.real import bundled

IMAGES = bundled("fashion")[:12]
TITLES = [f"pixel{k + 1}" for k in range(784)]
styles = st.fixed_dictionaries(
    {
        "separator": st.sampled_from([",", ";", "\t", ", "]),
        "ending": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "spelling": st.sampled_from(["{}", '"{}"', "{}.0"]),
        "label": st.sampled_from(["7", "café", '"a, b; ""c"""']),
        "above": st.sampled_from([[], ["Exported today", ""]]),
        "header": st.booleans(),
        "label_first": st.booleans(),
    }
)


def table(images, separator, ending, encoding, spelling, label, above, header, label_first):
    rows = [("label", TITLES)] * (header or label == "7")
    rows += [(label, map(spelling.format, image.ravel())) for image in images]
    lines = [separator.join([a, *b] if label_first else [*b, a]) for a, b in rows]
    return ending.join([*above, *lines, ""]).encode(encoding)


@given(styles)
@pytest.mark.slow
def test_a_copy_differs_in_nothing_but_the_pixels(style):
    with tempfile.TemporaryDirectory() as scratch:
        (source := Path(scratch, "in.csv")).write_bytes(table(IMAGES, **style))
        out = ungarble.apply("flip", source, out=Path(scratch, "out.csv")).out
        assert out.read_bytes() == table(IMAGES[:, ::-1], **style)


@pytest.mark.parametrize("place", [0, 784])
def test_a_label_without_a_header_is_told_by_its_values(tmp_path, place):
    images = bundled("fashion")[:300]
    rows = np.insert(images.reshape(300, -1), place, np.arange(300) % 10, axis=1)
    np.savetxt(tmp_path / "in.csv", rows, "%d", ",")
    assert same(
        ungarble.apply("mirror", tmp_path / "in.csv").reshape(-1, 28, 28), images[..., ::-1]
    )


def test_a_broken_row_is_named_and_kept(tmp_path):
    lines = [",".join(["label", *TITLES])] + [f"1,{','.join(map(str, x.flat))}" for x in IMAGES]
    lines[3], lines[5] = lines[3][:-20], lines[5].replace(",0,", ",n/a,", 1)
    (tmp_path / "in.csv").write_text("\n".join(lines))
    result = ungarble.apply("flip", tmp_path / "in.csv", out=tmp_path / "out.csv")
    assert [each.name for each in result.skipped] == ["line 4", "line 6"]
    assert "'n/a' is not a number" in result.skipped[1].reason
    kept = [a == b for a, b in zip(result.out.read_text().split("\n"), lines, strict=True)]
    assert np.flatnonzero(kept).tolist() == [0, 3, 5]


def with_columns(path, images, titles):
    pixels = images.reshape(len(images), -1)[:, [*map(TITLES.index, titles)]]
    np.savetxt(path, pixels, "%d", ",", header=",".join(titles), comments="")
    return path


def test_columns_that_were_sorted_as_text_are_read_by_their_numbers(tmp_path):
    source = with_columns(tmp_path / "in.csv", IMAGES, sorted(TITLES))
    flipped = with_columns(tmp_path / "flipped.csv", IMAGES[:, ::-1], sorted(TITLES))
    out = ungarble.apply("flip", source, out=tmp_path / "out.csv").out
    assert out.read_bytes() == flipped.read_bytes()


def test_a_missing_column_is_named(tmp_path):
    with pytest.raises(ungarble.InputError, match="after 'pixel2' is missing"):
        ungarble.scan(with_columns(tmp_path / "in.csv", IMAGES, TITLES[:2] + TITLES[3:]))


def test_a_blank_column_is_not_taken_for_a_label(tmp_path):
    rows = [f"1,{','.join(map(str, image.ravel()[:-1]))}," for image in IMAGES]
    (tmp_path / "in.csv").write_text("\n".join([",".join(["label", *TITLES]), *rows]))
    with pytest.raises(ungarble.InputError, match="line 2: '' is not a number"):
        ungarble.scan(tmp_path / "in.csv")


def test_a_label_may_be_titled_like_the_pixels(tmp_path):
    lines = [f"shirt,{','.join(map(str, image.flat))}" for image in IMAGES]
    (tmp_path / "in.csv").write_text("\n".join([",".join(f"V{k}" for k in range(785)), *lines]))
    assert same(ungarble.apply("flip", tmp_path / "in.csv").reshape(-1, 28, 28), IMAGES[:, ::-1])


CELLS = {
    "spaces": lambda x: " ".join(map(str, x.flat)),
    "a list": lambda x: f'"{x.ravel().tolist()}"',
    "lists of rows": lambda x: f'"{x.tolist()}"',
    "NumPy's print": lambda x: '"[' + "\n ".join(" ".join(map(str, row)) for row in x) + ']"',
}


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize(
    ("header", "row", "encoding"),
    [
        ("emotion,pixels,Usage\n", "3,{},Training\n", "utf-8"),
        ("", "0,{}\r\n", "utf-8-sig"),
        ("\ufeffx;y;Image\n", "1,5;;{}\n", "utf-16-be"),
        ("left\tright\n", "{0}\t{0}\n", "ascii"),
    ],
)
def test_pixels_in_one_cell(tmp_path, cell, header, row, encoding):
    def file(images):
        return (header + "".join(row.format(CELLS[cell](x)) for x in images)).encode(encoding)

    (tmp_path / "in.csv").write_bytes(file(IMAGES))
    out = ungarble.apply("flip", tmp_path / "in.csv", out=tmp_path / "out.csv").out
    assert out.read_bytes() == file(IMAGES[:, ::-1])


@pytest.mark.slow
def test_clean_pixels_in_one_cell_are_clean_and_a_short_row_is_named(tmp_path):
    lines = ["emotion,pixels,Usage", *(f"0,{CELLS['spaces'](x)},Training" for x in IMAGES)]
    (tmp_path / "in.csv").write_text("\n".join([*lines, "1,0 0 0,Training"]))
    findings = ungarble.scan(tmp_path / "in.csv")
    assert (findings.groups, findings.forms[""].shape) == ((), (28, 28, 1))
    assert (findings.examined, [each.name for each in findings.unread]) == (12, ["line 14"])


def test_decimal_commas_make_no_cell(tmp_path):
    rows = (
        ";".join(f"{v / 256:g}".replace(".", ",") for v in x.flat) for x in bundled("mnist")[:9]
    )
    (tmp_path / "in.csv").write_text("\n".join(rows))
    assert ungarble.scan(tmp_path / "in.csv").forms[""].shape == (28, 28, 1)


def test_run_lengths_are_no_pixels(tmp_path):
    rows = (f"{k}.jpg," + " ".join(map(str, range(70 + 2 * k))) for k in range(30))
    (tmp_path / "in.csv").write_text("\n".join(["ImageId,EncodedPixels", *rows]))
    with pytest.raises(ungarble.InputError, match="many lengths"):
        ungarble.scan(tmp_path / "in.csv")
