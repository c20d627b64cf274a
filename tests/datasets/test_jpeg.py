"""A JPEG file with corrupt or missing image data is never clean, and harmless quirks never flag."""

import base64
import io
import re
import tarfile
import zipfile
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import simplejpeg
import tifffile
from PIL import Image
from skimage import data as samples

import ungarble
from tests.datasets.containers import encoded
from tests.planted import same
from tests.real import cifar
from ungarble.datasets import codecs

PICTURE = samples.astronaut()[:200, 100:340]
END, REASON = b"\xff\xd9", "corrupt or missing"


def saved(mode="RGB", **options):
    Image.fromarray(PICTURE).convert(mode).save(file := io.BytesIO(), "JPEG", quality=90, **options)
    return file.getvalue()


def deep(bits, **options):
    wide = PICTURE.astype("u2") << bits - 8
    return bytes(imagecodecs.jpeg8_encode(wide, 90, bitspersample=bits, **options))


PLAIN = saved()
ORDINARY = {
    "plain": PLAIN,
    "444": saved(subsampling=0, optimize=True),
    "progressive": saved(progressive=True),
    "restarts": saved(restart_marker_rows=1),
    "grey": saved("L"),
    "cmyk": saved("CMYK"),
}
KINDS = ORDINARY | {"12 bits": deep(12), "lossless": deep(16, lossless=True)}


def decoded(data):
    return next(codecs.decode(data)).pixels


def before(data, marker, more):
    return data.replace(marker, more + marker, 1)


QUIRKS = {
    "bytes between segments": lambda data: before(data, b"\xff\xda", b"some junk"),
    "padding": lambda data: data[:-2] + bytes(40) + END,
    "padded intervals": lambda data: re.sub(rb"(?=\xff[\xd0-\xd7\xd9])", bytes(12), data),
    "trailer": lambda data: data + b"a trailer \xff\xd8\xff\xda",
    "JFIF 3.7": lambda data: data.replace(b"JFIF\0\1\1", b"JFIF\0\3\7"),
    "broken profile": lambda data: before(data, b"\xff\xc4", b"\xff\xe2\0\x11ICC_PROFILE\0\3\2a"),
    "zeros in the scan header": lambda data: (
        data.replace(b"\x03\x11\0\x3f\0", b"\x03\x11\0\0\0") if b"\xff\xc0" in data else data
    ),
}
DAMAGES = {
    "cut": lambda data: data[: len(data) // 2],
    "cut and closed": lambda data: data[: len(data) // 2] + END,
    "bytes lost": lambda data: data[:-3000] + data[-1500:],
    "bytes repeated": lambda data: data[:-1500] + data[-3000:],
    "ends in zeros": lambda data: data[:-1500] + bytes(100_000) + END,
}
CORRUPT = DAMAGES["cut and closed"](PLAIN)


@pytest.mark.parametrize("kind", ORDINARY)
def test_the_samples_are_those_of_pillow(kind):
    assert same(decoded(KINDS[kind]), np.asarray(Image.open(io.BytesIO(KINDS[kind]))))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_harmless_quirk_changes_nothing_and_hides_no_damage(kind, quirk):
    assert same(decoded(QUIRKS[quirk](KINDS[kind])), decoded(KINDS[kind]))
    with pytest.raises(ungarble.InputError, match=REASON):
        decoded(QUIRKS[quirk](DAMAGES["cut and closed"](KINDS[kind])))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_image_data_is_refused(kind, damage):
    with pytest.raises(ungarble.InputError, match=REASON):
        decoded(DAMAGES[damage](KINDS[kind]))


def test_an_invalid_code_that_the_fast_decoder_passes_over_is_found():
    def is_passed_over(data):
        try:
            return simplejpeg.decode_jpeg(data) is not None
        except ValueError:
            return False

    files = (PLAIN[:k] + b"\xff\0" * 4 + PLAIN[k + 8 :] for k in range(2000, 3000, 50))
    with pytest.raises(ungarble.InputError, match="bad Huffman code"):
        decoded(next(filter(is_passed_over, files)))


def test_a_picture_of_more_units_than_a_restart_interval_is_read():
    assert decoded(encoded(np.zeros((2048, 2048), "u1"), "JPEG")).shape == (2048, 2048)


def test_missing_data_is_found_under_unusual_subsampling():
    scan = PLAIN.index(b"\xff\xda") + 14
    head = PLAIN[:scan].replace(b"\x03\x01\x22\0", b"\x03\x01\x42\0")
    flat = int("001010" * 8 + "0000" * 2, 2).to_bytes(7)  # a unit of 4x2 blocks, and two of colour
    assert decoded(head + flat * 8 * 13 + END).shape == PICTURE.shape
    with pytest.raises(ungarble.InputError, match=REASON):
        decoded(head + flat * 50 + END)


def test_a_corrupt_strip_of_a_tiff_file_is_found():
    Image.fromarray(PICTURE).save(file := io.BytesIO(), "TIFF", compression="jpeg")
    data = file.getvalue()
    assert decoded(data).shape == PICTURE.shape
    middle = tifffile.TiffFile(io.BytesIO(data)).pages[0].dataoffsets[0] + 1000
    with pytest.raises(ungarble.InputError, match=REASON):
        decoded(data[:middle] + END + data[middle + 2 :])


def write_files(path, files):
    named = {f"{k}.jpg": data for k, data in enumerate(files)}
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in named.items():
                archive.writestr(name, data)
    elif path.suffix == ".tar":
        write_files(folder := Path("loose"), files)
        with tarfile.open(path, "w") as archive:
            archive.add(folder)
    elif path.suffix == ".parquet":
        table = pytest.importorskip("pyarrow").table({"image": files})
        pytest.importorskip("pyarrow.parquet").write_table(table, path)
    elif path.suffix == ".h5":
        with pytest.importorskip("h5py").File(path, "w") as file:
            for name, data in named.items():
                file[name] = np.void(data)
    elif path.suffix == ".csv":
        rows = (f"{name},{base64.b64encode(data).decode()}" for name, data in named.items())
        path.write_text("\n".join(["name,image", *rows]))
    else:
        path.mkdir()
        for name, data in named.items():
            (path / name).write_bytes(data)


@pytest.mark.parametrize("suffix", ["", ".zip", ".tar", ".parquet", ".h5", ".csv"])
def test_every_job_reports_it_and_a_copy_has_its_repair(run, suffix):
    source, out = Path(f"in{suffix}"), Path(f"out{suffix}")
    write_files(source, [*(encoded(x, "JPEG", quality=95) for x in cifar()[:3]), CORRUPT])
    (group,) = run("scan", source, "--json", status=1)["groups"]
    assert (group["count"], group["fault"] in ("lost-bytes", "truncated")) == (1, True)
    assert run("repair", source, "-o", out, "--accept", group["name"], "--json")["changed"] == 1
    assert ungarble.scan(out).tally.not_examined == 0
    assert not any(each.fault == group["fault"] for each in ungarble.scan(out).groups)
    with pytest.raises(AssertionError, match=group["name"]):
        ungarble.check(source)


def test_it_is_found_in_python_objects(tmp_path):
    (tmp_path / "a.jpg").write_bytes(CORRUPT)
    (loaded := Image.open(tmp_path / "a.jpg")).load()
    items = [CORRUPT, Image.open(io.BytesIO(CORRUPT)), loaded, Image.open(io.BytesIO(PLAIN))]
    findings = ungarble.scan([{"image": each} for each in items])
    assert [group.indices.tolist() for group in findings.groups] == [[0]]  # bytes can be repaired
    assert (findings.examined, [REASON in x.reason for x in findings.unread]) == (2, [True] * 2)


def test_real_damaged_files_are_found_and_their_originals_are_not(data):
    for path in [data / "wild/cut_off.jpg", *data.glob("wild/bit_errors/damaged/*.jpg")]:
        with pytest.raises(ungarble.InputError, match=REASON):
            decoded(path.read_bytes())
    assert all(decoded(p.read_bytes()).size for p in data.glob("wild/bit_errors/original/*.jpg"))
