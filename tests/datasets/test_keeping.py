"""A changed image file keeps everything else, or is not changed."""

import io
import re
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

import ungarble
from tests.datasets.images import (
    bmp_rows,
    by_imagej,
    by_pillow,
    changed,
    flip,
    mask,
    retagged,
    saved,
    tiff,
    transpose,
)
from tests.files import read_csv
from tests.planted import same
from tests.real import cifar
from ungarble.datasets import codecs
from ungarble.datasets.source import CannotKeep
from ungarble.transforms import Interlace

PICTURE = cifar()[0, :24]
STACK = cifar()[:40, :24, :, 1].copy()
TRAILER = b"\0\0\0\x18ftypmp42 and a clip"


def chunk(kind, body):
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def noted(**options):
    (notes := PngImagePlugin.PngInfo()).add_text("Title", "a title")
    return {"pnginfo": notes, "dpi": (300, 300), **options}


def pages(kind, images, **options):
    first, *rest = images
    return saved(first, kind, save_all=True, append_images=rest, **options)


def photographs(x, mode="RGB"):
    return [Image.fromarray(each).convert(mode) for each in x]


def masks(x):
    return [mask(each[..., 0] // 16) for each in x]


# Each writes some photographs to a file. Pillow reads it back, which wrote no sample of a copy
# but those of GIF and WebP.
FILES = {
    "PNG": lambda x: saved(photographs(x)[0], "PNG", **noted()),
    "PNG of one bit": lambda x: saved(photographs(x, "1")[0], "PNG"),
    "PNG with a colour key": lambda x: saved(photographs(x, "L")[0], "PNG", transparency=99),
    "PNG mask": lambda x: saved(masks(x)[0], "PNG", **noted(transparency=0, bits=4)),
    "GIF mask": lambda x: saved(masks(x)[0], "GIF", optimize=False, comment=b"a note"),
    "GIF clip": lambda x: pages("GIF", masks(x), duration=[10, 20, 30], loop=2),
    "BMP": lambda x: saved(photographs(x)[0], "BMP", dpi=(200, 200)),
    "BMP mask": lambda x: saved(masks(x)[0], "BMP"),
    "BMP of one bit": lambda x: saved(photographs(x, "1")[0], "BMP"),
    "PBM": lambda x: saved(photographs(x, "1")[0], "PPM"),
    "WebP clip": lambda x: pages("WEBP", photographs(x), lossless=True, duration=[10, 20, 30]),
    "WebP": lambda x: saved(photographs(x)[0], "WEBP", lossless=True, xmp=b"<a/>"),
    "TIFF masks": lambda x: pages("TIFF", masks(x), compression="packbits", artist="somebody"),
    "TIFF in CMYK": lambda x: pages("TIFF", photographs(x, "CMYK"), compression="tiff_lzw"),
    "TIFF in tiles": lambda x: tiff(x, tile=(16, 16), compression="zlib", predictor=True),
    "TIFF in planes": lambda x: tiff(x.transpose(0, 3, 1, 2), photometric="rgb", planarconfig=2),
    "TIFF in strips": lambda x: tiff(x, rowsperstrip=3, compression="lzw", bigtiff=True),
    "TIFF with white as 0": lambda x: tiff(x[..., 0], photometric="miniswhite"),
    "TIFF of floats": lambda x: tiff(
        x[..., 0] / np.float32(7), photometric="minisblack", compression="zlib", predictor=True
    ),
    "ImageJ": lambda x: tiff(x[..., 0], imagej=True, metadata={"Labels": list("abc")}),
    "OME": lambda x: tiff(x[..., 0] * np.uint16(99), ome=True, photometric="minisblack"),
}


@pytest.mark.parametrize("kind", FILES)
@settings(max_examples=8)
@given(st.integers(0, 900), st.integers(5, 32), st.integers(5, 32), st.integers(0, 2))
def test_after_one_page_changes_all_else_is_equal(kind, first, height, width, page):
    old = FILES[kind](cifar()[first : first + 3, :height, :width]) + TRAILER
    wanted, rest = by_pillow(old)
    page %= len(wanted)
    wanted[page] = wanted[page][::-1]
    found, now = by_pillow(new := changed(old, flip, [page]))
    assert list(map(same, found, wanted)) == [True] * len(wanted)
    assert (now, TRAILER in new) == (rest, True)


@pytest.mark.parametrize("kind", FILES)
def test_a_file_follows_its_pages_to_a_new_size(kind):
    old = FILES[kind](cifar()[:3, :20])
    wanted, found = by_pillow(old)[0], by_pillow(new := changed(old, transpose))[0]
    assert list(map(same, found, map(transpose, wanted))) == [True] * len(wanted)
    if new.startswith((b"II", b"MM")):
        assert tifffile.imread(io.BytesIO(new)).size == np.size(wanted)


@pytest.mark.parametrize(
    "options",
    [{"imagej": True}, {"imagej": True, "truncate": True}, {"truncate": True}, {"ome": True}],
)
@pytest.mark.slow
def test_a_stack_is_patched_where_it_lies(tmp_path, options):
    damaged = STACK.copy()
    damaged[5::3] ^= 0x80
    (tmp_path / "in.tif").write_bytes(old := tiff(damaged, **options))
    findings = ungarble.scan(tmp_path / "in.tif")
    suspected = [group.name for group in findings.groups if group.caveat]
    result = ungarble.repair(
        tmp_path / "in.tif", findings, out=tmp_path / "out.tif", accept=suspected
    )
    wanted = np.where(result.findings.labels[:, None, None] < 0, damaged, STACK)
    assert (result.findings.examined, result.changed >= 10) == (40, True)
    assert result.out.read_bytes() == old.replace(damaged.tobytes(), wanted.tobytes())


@pytest.mark.parametrize("truncate", [False, True])
@pytest.mark.parametrize("change", [transpose, lambda x: x[:-3], lambda x: x.repeat(2, axis=1)])
def test_an_imagej_stack_of_a_new_size_stays_in_one_piece(change, truncate):
    new = changed(tiff(STACK, imagej=True, truncate=truncate), change)
    assert same(by_imagej(new, 40), np.stack([*map(change, STACK)]))


def test_an_ome_stack_states_its_new_size():
    with Image.open(io.BytesIO(changed(tiff(STACK, ome=True), transpose))) as image:
        assert re.findall(r'Size[XY]="(\d+)"', image.tag_v2[270]) == ["24", "32"]


def pyramid():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(PICTURE, subifds=1)
        writer.write(PICTURE[::2, ::2], subfiletype=1)
    return file.getvalue()


def planar(x):
    return x.transpose(2, 0, 1).reshape(x.shape)


@pytest.mark.parametrize(
    ("data", "change", "pages", "cause"),
    [
        (pyramid(), flip, [0], "smaller copies"),
        (tiff(STACK, imagej=True), transpose, [3], "must be alike"),
        (tiff(PICTURE, extratags=[(34735, "H", 4, (1, 1, 0, 0))]), transpose, [0], "geotiff"),
        (saved(masks(cifar()[:1])[0], "PNG"), planar, [0], "indices would be lost"),
        (b"P5 2 1 1023 \0\1\0\2", np.invert, [0], "maximum of 1023"),
        (
            FILES["PNG"](cifar()[:1]).replace(
                end := chunk(b"IEND", b""), chunk(b"siGN", b"") + end
            ),
            *(flip, [0], "siGN"),
        ),
    ],
    ids=range(6),
)
def test_what_cannot_be_carried_whole_is_refused(data, change, pages, cause):
    with pytest.raises(CannotKeep, match=cause):
        changed(data, change, pages)


def test_a_file_that_cannot_take_its_repair_is_copied_and_listed(tmp_path):
    (source := tmp_path / "in").mkdir()
    (source / "pyramid.tif").write_bytes(old := changed_top(pyramid()))
    (source / "plain.tif").write_bytes(tiff(PICTURE ^ 0x80))
    result = ungarble.repair(source, out=tmp_path / "out")
    assert (result.changed, (result.out / "pyramid.tif").read_bytes()) == (1, old)
    notes = {row["name"]: (row["repair"], row["note"]) for row in read_csv(result.manifest)}
    assert notes["plain.tif"] == ("exact", "")
    assert (notes["pyramid.tif"][0], "smaller copies" in notes["pyramid.tif"][1]) == ("none", True)
    assert [each.name for each in result.findings.skipped] == ["pyramid.tif"]


def changed_top(data):
    return data.replace(PICTURE.tobytes(), (PICTURE ^ 0x80).tobytes())


def four_bits():
    nibbles = STACK[0] >> 4
    packed = tiff(nibbles[:, ::2] << 4 | nibbles[:, 1::2], metadata=None)
    return retagged(packed, ImageWidth=32, BitsPerSample=4)


COLOURS = np.random.default_rng(0).integers(256, size=(3, 256), dtype="u2")


@pytest.mark.parametrize(
    ("data", "shown"),
    [
        (four_bits(), (STACK[0] >> 4) * np.uint8(17)),
        (tiff(STACK[0], photometric="miniswhite"), ~STACK[0]),
        (tiff(STACK[0], colormap=COLOURS), COLOURS.T[STACK[0]].astype("u1")),
        (tiff(PICTURE, photometric="ycbcr", subsampling=(1, 1)), PICTURE),
    ],
    ids=["4 bits", "white as 0", "a colour map of bytes", "YCbCr"],
)
def test_tiff_samples_keep_their_meaning(data, shown):
    assert same(next(codecs.decode(data)).pixels, shown)
    with Image.open(io.BytesIO(data)) as old, Image.open(io.BytesIO(new := changed(data))) as now:
        assert dict(now.tag_v2) == dict(old.tag_v2)
        start, size = old.tag_v2[273][0], old.tag_v2[279][0]
    rows = [np.frombuffer(each, "u1", size, start).reshape(24, -1) for each in (data, new)]
    assert same(rows[1], rows[0][::-1])


@pytest.mark.parametrize("compression", ["group4", "jpeg"])
def test_a_tiff_coding_that_we_do_not_write_becomes_deflate(compression):
    image = Image.fromarray(PICTURE).convert("1" if compression == "group4" else "YCbCr")
    old = saved(image, "TIFF", compression=compression)
    with Image.open(io.BytesIO(changed(old))) as new:
        assert new.info["compression"] == "tiff_adobe_deflate"
        before = np.asarray(Image.open(io.BytesIO(old)).convert("RGB"), int)
        assert np.abs(np.asarray(new.convert("RGB")) - before[::-1]).max() <= 1


def test_a_tiff_takes_a_new_sample_type():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for page in STACK[:3]:
            writer.write((page.astype("i2") - 99).view("u2"), metadata=None)
    pages = by_pillow(changed(file.getvalue(), lambda x: x.view("i2")))[0]
    assert np.array_equal(pages, STACK[:3].astype(int) - 99)


@pytest.mark.parametrize("kind", ["PNG", "GIF", "BMP", "TIFF"])
@pytest.mark.parametrize("change", [np.invert, lambda x: x[::-1, :, ::-1]])
def test_new_colours_go_into_the_palette(kind, change):
    image = masks(cifar()[:1])[0]
    new = Image.open(io.BytesIO(changed(saved(image, kind, optimize=False), change)))
    assert same(np.asarray(new.convert("RGB")), change(np.asarray(image.convert("RGB"))))
    assert same(np.asarray(new), np.asarray(image)[:: 1 if change is np.invert else -1])


def test_a_grey_png_takes_new_values():
    assert same(
        by_pillow(changed(saved(Image.fromarray(STACK[0]), "PNG"), np.invert))[0][0], ~STACK[0]
    )


def test_a_mask_in_memory_keeps_its_indices():
    image = masks(cifar()[:1])[0]
    assert same(np.asarray(ungarble.apply("flip", image)), np.asarray(image)[::-1])


def test_an_interlaced_png_stays_interlaced():
    rows = (PICTURE[y::down, x::right] for y, x, down, right in codecs.png.ADAM7)
    samples = zlib.compress(b"".join(b"\0" + row.tobytes() for part in rows for row in part))
    header = chunk(b"IHDR", struct.pack(">II5B", 32, 24, 8, 2, 0, 0, 1))
    old = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", samples) + chunk(b"IEND", b"")
    (page,), ((_, _, info, _),) = by_pillow(changed(old))
    assert (same(page, PICTURE[::-1]), info["interlace"]) == (True, 1)


def test_the_alpha_of_a_bmp_moves_with_its_pixels():
    rgba = np.dstack([PICTURE, STACK[1]])
    for old in (saved(Image.fromarray(rgba), "BMP"), cv2.imencode(".bmp", rgba)[1].tobytes()):
        assert same(bmp_rows(changed(old)), bmp_rows(old)[::-1])


@pytest.mark.parametrize(("kind", "top"), [(2, 65535), (2, 1023), (3, 1023), (3, 15)])
def test_plain_pnm_keeps_its_range(kind, top):
    samples = (PICTURE if kind == 3 else STACK[0]).astype(int) * top // 255
    header = b"P%d\n# a note\n32 24\n%d\n" % (kind, top)
    new = changed(header + " ".join(map(str, samples.flat)).encode() + b"\n")
    assert (new[: len(header)], new[-1:]) == (header, b"\n")
    assert [*map(int, new[len(header) :].split())] == samples[::-1].ravel().tolist()


def test_each_image_of_a_pgm_is_examined_and_kept(tmp_path):
    def file(images):
        return b"".join(b"P5 32 24 255\n" + each.tobytes() for each in images) + b"\nthe end"

    (tmp_path / "in.pgm").write_bytes(
        file([STACK[0], *Interlace().apply(STACK[1:9, ..., None]), STACK[9]])
    )
    result = ungarble.repair(tmp_path / "in.pgm", out=tmp_path / "out.pgm")
    assert (result.findings.names[9], result.out.read_bytes()) == ("in.pgm#9", file(STACK[:10]))


def test_a_jpeg_keeps_its_second_picture_and_its_clip():
    old = pages("MPO", photographs(cifar()[:2]), progressive=True) + TRAILER
    (was, rest), (now, kept) = by_pillow(old), by_pillow(new := changed(old))
    assert (same(now[1], was[1]), kept) == (True, rest)
    assert np.abs(now[0] - was[0][::-1].astype(int)).max() <= 4
    assert new.endswith(old[old.index(b"\xff\xd9\xff\xd8") + 2 :])


@pytest.mark.parametrize(("bits", "lossless"), [(12, False), (16, True)])
def test_a_deep_jpeg_is_read_and_stays_deep(bits, lossless):
    deep = STACK[0].astype("u2") << bits - 8
    old = bytes(imagecodecs.jpeg8_encode(deep, 100, bitspersample=bits, lossless=lossless))
    picture = next(codecs.decode(changed(old)))
    assert (picture.pixels.dtype, picture.lossy) == ("u2", not lossless)
    assert np.abs(picture.pixels - deep[::-1].astype(int)).max() <= (0 if lossless else 4)
