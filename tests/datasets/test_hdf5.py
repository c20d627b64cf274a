"""HDF5 files keep their links, layout and attributes, or are left as they are."""

import numpy as np
import pytest

import ungarble
from tests.datasets.containers import encoded
from tests.files import read_csv, snapshot
from tests.planted import same
from tests.real import cifar

h5py = pytest.importorskip("h5py")
ORIGINAL = cifar()[:12, :24]
DAMAGED, FIELDS = ORIGINAL ^ 0x80, ORIGINAL[:, np.arange(24) ^ 1]


def test_nothing_is_written_through_to_another_file(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["x"] = DAMAGED
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["own"], file["linked"] = DAMAGED, h5py.ExternalLink(tmp_path / "other.h5", "x")
        outside = [(tmp_path / "samples.bin", 0, DAMAGED.size)]
        file.create_dataset("external", data=DAMAGED, external=outside)
        layout = h5py.VirtualLayout(DAMAGED.shape, DAMAGED.dtype)
        layout[:] = h5py.VirtualSource(tmp_path / "other.h5", "x", DAMAGED.shape)
        file.create_virtual_dataset("virtual", layout)
    before = snapshot(tmp_path)
    result = ungarble.repair(tmp_path / "in.h5", out=tmp_path / "out.h5")
    assert {each.name for each in result.findings.unread} == {"linked", "external", "virtual"}
    assert before.items() <= snapshot(tmp_path).items()


def test_a_data_set_of_a_new_shape_keeps_all_else(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w", libver="latest", track_order=True) as file:
        options = {"chunks": (2, 24, 8, 3), "maxshape": (None, 24, 32, 3), "fillvalue": 7}
        x = file.create_dataset("x", data=ORIGINAL, compression="lzf", shuffle=True, **options)
        x.attrs["table"], x.attrs["unit"] = np.arange(20_000), "counts"
        file["more/again"], file["a"] = x, h5py.SoftLink("/x")
    with h5py.File(
        ungarble.apply("transpose", tmp_path / "in.h5", out=tmp_path / "o.h5").out
    ) as new:
        x = new["x"]
        assert (same(x[:], ORIGINAL.swapaxes(1, 2)), new["more/again"], new["a"]) == (True, x, x)
        assert (x.chunks, x.maxshape, x.fillvalue) == ((2, 32, 8, 3), (None, 32, 24, 3), 7)
        assert (x.compression, x.shuffle, list(new)) == ("lzf", True, ["x", "more", "a"])
        assert (same(x.attrs["table"], np.arange(20_000)), x.attrs["unit"]) == (True, "counts")


def test_a_file_that_would_lose_its_references_is_copied_and_listed(tmp_path):
    with h5py.File(source := tmp_path / "in.h5", "w") as file:
        file["x"] = ORIGINAL.reshape(12, 32, 24, 3)
        file.attrs["best"] = file["x"].ref
    result = ungarble.repair(source, out=tmp_path / "out.h5")
    assert (result.changed, result.out.read_bytes()) == (0, source.read_bytes())
    assert ["references" in row["note"] for row in read_csv(result.manifest)] == [True] * 12
    assert [each.name for each in result.findings.skipped] == ["in.h5"]


def test_a_filter_that_alters_what_is_written_is_noticed(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("x", data=ORIGINAL.astype("u2") // 2, scaleoffset=8)
    with pytest.raises(ungarble.InputError, match="lossy"):
        ungarble.apply("byteswap", tmp_path / "in.h5", out=tmp_path / "out.h5")


def test_arrays_and_files_in_one_file_are_both_repaired(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("x", data=FIELDS.astype("i2"), scaleoffset=0)
        file["files"] = np.array([encoded(image, "BMP") for image in DAMAGED])
    result = ungarble.repair(tmp_path / "in.h5", out=tmp_path / "out.h5")
    with h5py.File(result.out) as new:
        assert (result.changed, np.array_equal(new["x"], ORIGINAL)) == (24, True)
        assert same(new["files"][:], np.array([encoded(image, "BMP") for image in ORIGINAL]))


def test_a_broken_chunk_costs_only_its_own_images(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        x = file.create_dataset("x", data=ORIGINAL, chunks=(1, 24, 32, 3), compression="gzip")
        x.id.write_direct_chunk((7, 0, 0, 0), b"no deflate stream")
    findings = ungarble.scan(tmp_path / "in.h5")
    assert (findings.examined, [each.name for each in findings.unread]) == (11, ["7"])
