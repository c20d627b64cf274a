"""Image files: read rightly, and written again with all that they held."""

import io
import struct

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from imagecodecs import png_decode, png_encode
from PIL import ExifTags, Image, ImageCms, ImageSequence, PngImagePlugin
from skimage import data as samples

import ungarble
from tests.datasets.containers import encoded
from tests.datasets.images import changed as flipped
from tests.files import read_csv, read_image, snapshot
from tests.planted import same, sixteen_bits
from tests.real import cifar
from ungarble.datasets import codecs

PICTURE = cifar()[0, :24]
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SHAPES = st.tuples(st.integers(1, 9), st.integers(1, 9))


def shown(data):
    """Each page's mode and colours, as Pillow reads them."""
    with Image.open(io.BytesIO(data)) as image:
        return [
            (page.mode, np.asarray(page.convert("RGBA") if page.mode in "P1" else page))
            for page in ImageSequence.Iterator(image)
        ]


def exif(orientation):
    block = Image.Exif()
    block[ExifTags.Base.Orientation], block[ExifTags.Base.Artist] = orientation, "somebody"
    return block


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *(("PNG", mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        *(("TIFF", mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "F", "I")),
        *(("BMP", mode) for mode in ("1", "L", "P", "RGB")),
        *(("PPM", mode) for mode in ("1", "L", "RGB")),
        *(("WEBP", mode) for mode in ("RGB", "RGBA")),
        ("GIF", "P"),
    ],
)
def test_a_lossless_file_keeps_its_mode(kind, mode):
    image = Image.fromarray(np.dstack([PICTURE, PICTURE[..., 0]])).convert("RGBA")
    image = (image if "A" in mode else image.convert("RGB")).convert(mode)
    image.save(file := io.BytesIO(), kind, lossless=True, exact=True)
    ((old_mode, old),), ((new_mode, new),) = shown(file.getvalue()), shown(flipped(file.getvalue()))
    assert (new_mode, same(new, old[::-1])) == (old_mode, True)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP"])
def test_a_rewritten_file_keeps_its_metadata(kind):
    (notes := PngImagePlugin.PngInfo()).add_text("Title", "a title")
    options = {"icc_profile": PROFILE, "dpi": (300, 300), "pnginfo": notes, "comment": b"a note"}
    data = encoded(PICTURE, kind, exif=exif(3), **options)
    with Image.open(io.BytesIO(data)) as old, Image.open(io.BytesIO(flipped(data))) as new:
        assert new.info["icc_profile"] == PROFILE
        assert exif(3).items() <= dict(new.getexif()).items()
        for key in ("dpi", "Title", "comment"):
            assert new.info.get(key) == old.info.get(key)


def test_sixteen_bits_stay_sixteen_bits(tmp_path):
    deep = sixteen_bits(PICTURE)
    (folder := tmp_path / "in").mkdir()
    (folder / "a.png").write_bytes(png_encode(deep.byteswap()))
    (folder / "b.PPM").write_bytes(b"P6\n# a note\n32 24\n65535\n" + deep.astype("<u2").tobytes())
    tifffile.imwrite(folder / "c.Tif", deep.byteswap(), byteorder=">")
    files = snapshot(ungarble.repair(folder, out=tmp_path / "out").out)
    assert same(png_decode(files["a.png"]), deep)
    assert files["b.PPM"] == b"P6\n# a note\n32 24\n65535\n" + deep.astype(">u2").tobytes()
    assert same(tifffile.imread(io.BytesIO(files["c.Tif"])), deep)


def test_one_page_of_a_tiff_is_repaired(tmp_path):
    pages = [*cifar()[:2], PICTURE]
    with tifffile.TiffWriter(tmp_path / "in.tif") as file:
        for page in (pages[0], pages[1] ^ 0x80, pages[2]):
            file.write(page, compression="lzw", metadata=None)
    result = ungarble.repair(tmp_path / "in.tif", out=tmp_path / "out.tif")
    assert [row["name"] for row in read_csv(result.manifest)] == ["in.tif#1"]
    written = [pixels for _, pixels in shown(result.out.read_bytes())]
    assert list(map(same, written, pages)) == [True] * 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_exif_orientation_is_neither_lost_nor_applied_twice(tmp_path, orientation):
    (tmp_path / "in.png").write_bytes(encoded(PICTURE ^ 0x80, exif=exif(orientation)))
    with Image.open(ungarble.repair(tmp_path / "in.png", out=tmp_path / "out.png").out) as image:
        assert same(np.asarray(image), PICTURE)
        assert image.getexif()[ExifTags.Base.Orientation] == orientation


@pytest.mark.slow
def test_a_folder_that_exif_turns_upright_is_no_fault(tmp_path):
    for k, image in enumerate(cifar()[:900]):
        (folder := tmp_path / str(k // 300 == 1)).mkdir(exist_ok=True)
        data = encoded(image[::-1], exif=exif(4)) if k // 300 == 1 else encoded(image)
        (folder / f"{k}.png").write_bytes(data)
    assert not ungarble.scan(tmp_path).groups


def test_a_lossy_file_is_written_at_its_best_and_called_partial(tmp_path):
    data = encoded(np.fft.fftshift(samples.coffee()[::2, ::2], (0, 1)), "JPEG", quality=90)
    (tmp_path / "in.jpg").write_bytes(data)
    result = ungarble.repair(tmp_path / "in.jpg", out=tmp_path / "out.jpg")
    assert [row["repair"] for row in read_csv(result.manifest)] == ["partial"]
    best = np.fft.fftshift(read_image(io.BytesIO(data)), (0, 1))
    assert np.abs(read_image(result.out) - best.astype(int)).mean() < 0.5


@given(st.data(), SHAPES, st.sampled_from([(), (3,)]), st.sampled_from([255, 1023, 65535]))
def test_any_pnm_goes_there_and_back(data, shape, colour, top):
    kind = "u1" if top == 255 else "u2"
    pixels = data.draw(arrays(kind, shape + colour, elements=st.integers(0, top)))
    gap = data.draw(st.sampled_from([b" ", b"\r\n", b"\n# 12 34\n", b"\t "]))
    numbers = (b"%d" % number for number in (*shape[::-1], top))
    file = gap.join([b"P6" if colour else b"P5", *numbers]) + b"\n"
    file += pixels.astype(f">{kind}").tobytes()
    assert same(next(codecs.decode(file)).pixels, pixels)
    assert same(next(codecs.decode(flipped(file))).pixels, pixels[::-1])


@given(arrays("u1", SHAPES), st.sampled_from([1, 2, 4, 8]), st.booleans())
def test_any_palette_png_goes_there_and_back(indices, bits, transparent):
    image = Image.fromarray(indices >> 8 - bits)
    image.putpalette(np.random.default_rng(0).bytes(3 << bits))
    image.save(file := io.BytesIO(), "PNG", bits=bits, **{"transparency": 0} if transparent else {})
    again = flipped(file.getvalue())
    assert struct.unpack_from("BB", again, 24) == (bits, 3)
    assert same(shown(again)[0][1], shown(file.getvalue())[0][1][::-1])


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "PPM", "WEBP", "GIF"])
@given(
    st.lists(st.tuples(st.integers(2, 180), st.integers(0, 255)), max_size=3), st.integers(0, 40)
)
def test_a_broken_file_is_read_or_refused_and_never_crashes(kind, changes, cut):
    data = bytearray(encoded(PICTURE, kind))
    for place, value in changes:
        data[place] = value
    try:
        pictures = list(codecs.decode(bytes(data[: len(data) - cut * 8])))
    except ungarble.InputError as error:
        assert str(error)
    else:
        assert [each.pixels.ndim in (2, 3) for each in pictures] == [True]


@pytest.mark.slow
def test_every_outside_file_is_read_and_rewritten_rightly(data):
    folder = data / "formats"
    assert not [each for each in ungarble.scan(folder).skipped if each.unreadable]
    for row in read_csv(folder / "manifest.csv"):
        old = (folder / row["file"]).read_bytes()
        pictures = list(codecs.decode(old, range(codecs.count(old))))
        assert len(pictures) == int(row["frames"]), row
        assert pictures[0].pixels.shape[:2] == (int(row["height"]), int(row["width"])), row
        assert pictures[0].orientation == int(row["exif_orientation"] or 1), row
        again = list(codecs.decode(flipped(old), range(len(pictures))))
        for was, now in zip(pictures, again, strict=True):
            error = np.abs(now.pixels[::-1] - was.pixels.astype(int)).max()
            assert error <= (5 if row["format"] == "JPEG" else 0), row
            assert (now.pixels.dtype, now.orientation) == (was.pixels.dtype, was.orientation), row
