"""A repair is a drop-in replacement, whatever holds the images."""

import gzip
import io
import re
import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ungarble
from tests.datasets.containers import CONTAINERS, encoded, write_tar, write_zip
from tests.files import read_csv, read_image, snapshot
from tests.planted import same
from tests.real import cifar
from ungarble.datasets import UNTOUCHED, Edit, Hints, open_source
from ungarble.datasets.source import save_copy
from ungarble.diagnosis.readings.forms import find_form
from ungarble.transforms import Turn

ORIGINAL = cifar()[:36]
DAMAGED = ORIGINAL.copy()
DAMAGED[1::3] ^= 0x80
each_container = pytest.mark.parametrize("name", CONTAINERS)


def stored(path):
    return snapshot(path) if path.is_dir() else path.read_bytes()


def made(folder, name, images):
    CONTAINERS[name][0](path := Path(folder, name), images)
    return path


@each_container
@pytest.mark.slow
def test_only_the_damage_changes(tmp_path, name):
    source, read = made(tmp_path, name, DAMAGED), CONTAINERS[name][1]
    before = stored(source)
    ungarble.scan(source, out=tmp_path / "found")
    result = ungarble.repair(source, tmp_path / "found", out=tmp_path / "out" / name)
    images, rest = read(result.out)
    assert same(np.stack(images), ORIGINAL)
    assert rest == read(source)[1]
    assert [row["repair"] for row in read_csv(result.manifest)] == ["exact"] * 12
    assert stored(source) == before


@each_container
def test_a_clean_set_comes_through_byte_for_byte(tmp_path, name):
    source = made(tmp_path, name, ORIGINAL[:9])
    assert stored(ungarble.repair(source, out=tmp_path / "out" / name).out) == stored(source)


@each_container
@settings(max_examples=6)
@given(st.integers(3, 20), st.sampled_from(["flip", "bgr", "negative", "transpose"]))
@pytest.mark.slow
def test_a_transform_goes_there_and_back(name, count, fault):
    read = CONTAINERS[name][1]
    with tempfile.TemporaryDirectory() as scratch:
        source = made(scratch, name, ORIGINAL[:count])
        there = ungarble.apply(fault, source, out=Path(scratch, "there", name)).out
        assert same(np.stack(read(there)[0]), ungarble.apply(fault, ORIGINAL[:count]))
        back = ungarble.apply(fault, there, undo=True, out=Path(scratch, "back", name)).out
        assert same(np.stack(read(back)[0]), ORIGINAL[:count])
        assert read(back)[1] == read(source)[1]


@each_container
@settings(max_examples=6)
@given(st.integers(0, 900), st.integers(3, 12), st.integers(0, 11))
@pytest.mark.slow
def test_after_one_image_changes_all_else_is_equal(name, first, count, chosen):
    wanted, labels = cifar()[first : first + count].copy(), np.full(count, UNTOUCHED)
    with tempfile.TemporaryDirectory() as scratch:
        path, read = made(scratch, name, wanted), CONTAINERS[name][1]
        source = open_source(path, Hints(), lambda _, array: find_form(array, Hints((32, 32, 3))))
        labels[chosen % count], wanted[chosen % count] = 0, wanted[chosen % count, ::-1].copy()
        save_copy(source, out := Path(scratch, f"new-{name}"), Edit(labels, [Turn("flip").apply]))
        images, rest = read(out)
        assert (same(np.stack(images), wanted), rest) == (True, read(path)[1])


@pytest.mark.parametrize("name", [name for name in CONTAINERS if name.startswith("set")])
@settings(max_examples=25)
@given(st.data())
@pytest.mark.slow
def test_a_broken_container_is_read_or_refused_and_never_crashes(name, data):
    with tempfile.TemporaryDirectory() as scratch:
        source = made(scratch, name, ORIGINAL[:3])
        content = bytearray(source.read_bytes())
        places = st.integers(-200, 200) | st.integers(0, len(content) - 1)
        for place, value in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=4)):
            content[place] = value
        source.write_bytes(content[: data.draw(st.none() | places)])
        try:
            result = ungarble.apply("flip", source, out=Path(scratch, "out", name))
        except ungarble.InputError as error:
            assert not re.search(r"\.ungarble-|/ungarble-|object at 0x|unpack_from", str(error))
            assert not Path(scratch, "out", name).exists()
        else:
            assert result.changed


@pytest.mark.parametrize("other", ["a clean image", "a damaged image", "the count"])
def test_findings_for_other_data_are_refused(other):
    changed = DAMAGED[:-1] if other == "the count" else DAMAGED.copy()
    changed[int(other == "a damaged image")] ^= other != "the count"
    with pytest.raises(ungarble.InputError, match="made for other data"):
        ungarble.repair(changed, ungarble.scan(DAMAGED))


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_no_member_escapes_the_output(tmp_path, kind):
    names = ["../up.png", f"{tmp_path}/absolute.png", "link/through.png", "twice.png", "twice.png"]
    source, data = tmp_path / f"in.{kind}", encoded(ORIGINAL[0])
    if kind == "zip":
        with zipfile.ZipFile(source, "w") as archive:
            for name in names:
                archive.writestr(zipfile.ZipInfo(name), data)
    else:
        with tarfile.open(source, "w") as archive:
            (link := tarfile.TarInfo("link")).type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
            archive.addfile(link)
            for member in map(tarfile.TarInfo, names):
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    assert ungarble.apply("flip", source, out=tmp_path / "deep" / f"out.{kind}").changed == 5
    assert set(snapshot(tmp_path)) == {source.name, f"deep/out.{kind}"}


def test_a_broken_member_of_a_zip_is_reported_and_kept(tmp_path):
    with zipfile.ZipFile(source := tmp_path / "in.zip", "w") as archive:
        [archive.writestr(f"X{k}.png", encoded(ORIGINAL[k])) for k in range(2)]
    broken = encoded(ORIGINAL[0])[:-30] + bytes(30)
    legacy = source.read_bytes().replace(b"X1.png", b"\xe91.png")  # a name that is not UTF-8
    source.write_bytes(legacy.replace(encoded(ORIGINAL[0]), broken))
    result = ungarble.apply("flip", source, out=tmp_path / "out.zip")
    assert [(each.name, "CRC" in each.reason) for each in result.skipped] == [("X0.png", True)]
    assert broken in result.out.read_bytes()
    assert result.out.read_bytes().count(b"\xe91.png") == 2
    with zipfile.ZipFile(result.out) as archive:
        assert same(read_image(archive.open(archive.infolist()[1])), ORIGINAL[1, ::-1])


def test_what_follows_a_break_in_a_tar_is_reported_and_kept(tmp_path):
    write_tar(source := tmp_path / "in.tar", ORIGINAL[:4])
    with tarfile.open(source) as archive:
        start = archive.getmembers()[4].offset
    whole = source.read_bytes()
    source.write_bytes(whole[:start] + b"?" + whole[start + 1 :])
    result = ungarble.apply("flip", source, out=tmp_path / "out.tar")
    assert (result.changed, sum(each.unreadable for each in result.skipped)) == (2, 1)
    assert result.out.read_bytes().endswith(whole[start + 1 :])


def test_a_broken_container_in_a_folder_is_reported_and_kept(tmp_path):
    (source := tmp_path / "in").mkdir()
    write_zip(source / "good.zip", DAMAGED)
    (source / "bad.zip").write_bytes(b"PK\3\4 and no more")
    (source / "labels.csv").write_text("name,label\na,1\n")
    result = ungarble.repair(source, out=tmp_path / "out")
    assert [each.name for each in result.findings.skipped if each.unreadable] == ["bad.zip"]
    assert result.changed == 12
    assert snapshot(result.out) | {"good.zip": 0} == snapshot(source) | {"good.zip": 0}


def test_a_download_that_the_browser_unpacked_keeps_its_name(tmp_path):
    shutil.move(made(tmp_path, "set-idx4-ubyte", DAMAGED), source := tmp_path / "a-idx4-ubyte.gz")
    assert same(ungarble.repair(source), ORIGINAL)


def test_gzip_keeps_its_name_and_time(tmp_path):
    with gzip.GzipFile(source := tmp_path / "in.npy.gz", "wb", mtime=1234) as file:
        np.save(file, ORIGINAL)
    old, new = source.read_bytes(), ungarble.apply("flip", source, out=tmp_path / "a.npy.gz").out
    assert (new.read_bytes()[3:8], new.read_bytes()[10:17]) == (old[3:8], b"in.npy\0")


def test_each_array_of_an_npy_file_is_examined(tmp_path):
    with (tmp_path / "in.npy").open("wb") as file:
        np.save(file, ORIGINAL[:5]), np.save(file, DAMAGED)
    result = ungarble.repair(tmp_path / "in.npy", out=tmp_path / "out.npy")
    with result.out.open("rb") as file:
        assert (same(np.load(file), ORIGINAL[:5]), same(np.load(file), ORIGINAL)) == (True, True)
    assert result.findings.names[4:6] == ["4", "#1/0"]
