"""What claims to be enormous is refused before it is unpacked."""

import gzip
import io
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
import tifffile

import ungarble
from tests.datasets.containers import encoded
from tests.real import cifar
from ungarble.datasets import limits

SMALL, SIDE = cifar()[0], 60_000


def png():
    data = encoded(SMALL)
    header = b"IHDR" + struct.pack(">II", SIDE, SIDE) + data[24:29]
    return data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:]


def resized(kind, layout, side=SIDE):
    """The first (32, 32) in a header becomes (side, side)."""
    return encoded(SMALL, kind).replace(*(struct.pack(layout, n, n) for n in (32, side)), 1)


def tiff():
    tifffile.imwrite(file := io.BytesIO(), SMALL)
    file.seek(0)
    with tifffile.TiffFile(file) as written:
        for tag in ("ImageWidth", "ImageLength"):
            written.pages[0].tags[tag].overwrite(SIDE)
    return file.getvalue()


def archive():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as members:
        for k in range(3):
            members.writestr(f"{k}.png", b"")
            members.filelist[-1].file_size = 1 << 30
    return file.getvalue()


def npy():
    header = {"descr": "|u1", "fortran_order": False, "shape": (10**9, 32, 32)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


def refusal(source):
    """The message, given with less than 50 MB of memory."""
    ungarble.scan([SMALL])
    tracemalloc.start()
    try:
        message = ungarble.scan(source).skipped[0].reason
    except ungarble.InputError as error:
        message = str(error)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    return message


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.png", png, "limit"),
        ("a.jpg", lambda: resized("JPEG", ">HH"), "limit"),
        ("a.bmp", lambda: resized("BMP", "<II")[:60], "limit"),
        ("a.gif", lambda: resized("GIF", "<HH"), "limit"),
        ("a.tif", tiff, "limit"),
        ("a.pgm", lambda: b"P5 60000 60000 255 ", "limit"),
        ("a.zip", archive, "limit"),
        ("a.npz", archive, "limit"),
        ("a.npy", npy, "cut short"),
        ("a.idx", lambda: struct.pack(">4B3I", 0, 0, 8, 3, 10**9, 28, 28), "cut short"),
    ],
)
def test_a_small_file_that_claims_a_huge_size(tmp_path, name, make, cause):
    (tmp_path / name).write_bytes(make())
    assert cause in refusal(tmp_path / name)


def test_a_data_set_of_hdf5_that_was_never_written(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (10**9, 32, 32), "u1", chunks=True)
    assert "limit" in refusal(tmp_path / "a.h5")


def test_a_stream_is_unpacked_no_further_than_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 1 << 20)
    (tmp_path / "a.tar.gz").write_bytes(gzip.compress(bytes(1 << 24)) * 20)
    assert "limit" in refusal(tmp_path / "a.tar.gz")
