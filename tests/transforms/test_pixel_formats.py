"""The table of pixel formats, against FFmpeg and against the specifications."""

import shlex
from dataclasses import replace

import av
import numpy as np
import pytest

from tests.buffers import in_terms_of
from tests.planted import same
from tests.real import cifar
from ungarble import InputError
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import FORMATS, pixel_format, twin
from ungarble.transforms.pixel_formats.table import RARE
from ungarble.transforms.players import ffplay_command
from ungarble.transforms.snippets import as_function

# Each colour fills two pixels by two, so that chroma can be resampled in any way.
PICTURE = cifar()[3, :8, :12].repeat(2, axis=0).repeat(2, axis=1)


def written(form, picture=PICTURE, **layout):
    raw = replace(Raw.of(form, *picture.shape[:2]), **layout)
    frame = in_terms_of(form, picture, np.random.default_rng(0))
    return raw, frame, raw.apply(np.concatenate([frame] * raw.frames)[None])


@pytest.mark.parametrize("layout", [{}, {"header": 5, "padding": 3, "frames": 2, "gaps": (7,)}])
@pytest.mark.slow
def test_every_format_goes_there_and_back_and_has_a_line_of_python(layout):
    for form in (FORMATS | RARE).values():
        raw, frame, buffer = written(form, PICTURE[:15, :23] if layout else PICTURE, **layout)
        picture = raw.undo(buffer)
        if form.model != "yuv":
            assert same(raw.apply(picture), buffer), form.name
        coarse = form.model == "yuv" or (
            min(map(form.bits, form.holders)) < 16 and form.model != "bayer"
        )
        white = np.iinfo(frame.dtype).max if frame.dtype.kind == "u" else 0
        step = 1 / (2 ** min(map(form.bits, form.holders)) - 1)
        # In YUV the errors of luma and chroma add up, which shows in samples of under 8 bits.
        summed = 3 if form.model == "yuv" and form.bits("Y") < 8 else 1
        allowed = coarse * white * (0.02 + 0.5 * summed * step)
        assert np.abs(picture[0, : len(frame)] - frame.astype(float)).max() <= allowed, form.name
        result = eval(raw.code(), {"x": buffer.ravel(), "np": np})
        assert np.array_equal(result.reshape(picture.shape), picture), form.name
        exec(as_function(raw.code()), module := {})
        assert np.array_equal(module["repair"](buffer.ravel()), result), form.name


def by_ffmpeg(raw, data, target):
    codec = av.CodecContext.create("rawvideo", "r")
    codec.height, codec.width, codec.pix_fmt = *raw.shape[:2], raw.pixel_format
    (frame,) = codec.decode(av.Packet(data.tobytes()))
    matrix, extent = raw.colours.split()
    options = {"src_colorspace": {"bt601": "ITU601", "bt709": "ITU709"}[matrix]}
    options["src_color_range"] = "JPEG" if extent == "full" else "MPEG"
    options = options if raw.form.model == "yuv" else {"src_color_range": "JPEG"}
    return frame.reformat(format=target, interpolation="POINT", **options).to_ndarray()


@pytest.mark.parametrize("colours", ["bt601 limited", "bt709 full"])
def test_ffmpeg_reads_its_formats_as_we_do(colours):
    compared = 0
    for form in (each for each in FORMATS.values() if each.ffmpeg):
        layout = av.VideoFormat(form.name, 24, 16)
        raw, _, buffer = written(form, colours=colours)
        assert layout.padded_bits_per_pixel * 24 * 16 == 8 * buffer.size, form.name
        try:
            theirs = by_ffmpeg(raw, buffer, "rgb24")
        except av.FFmpegError:  # it has a name for more formats than it converts
            continue
        ours = raw.undo(buffer)[0, ..., : 1 if form.channels < 3 else 3].astype(float)
        top = 2**form.depth - 1 if form.depth and form.model == "grey" else None
        ours *= 255 / (top or (1 if form.dtype.kind == "f" else np.iinfo(form.dtype).max))
        if form.model == "grey" and form.dtype.kind == "f":  # which it takes for limited range
            ours = ((ours - 16) * 255 / 219).clip(0, 255)
        error = np.abs(theirs.astype(int) - (PICTURE if form.mosaic else ours))[2:-2, 2:-2]
        shallow = form.model == "rgb" and form.bits("R") < 8  # whose low bits it leaves at zero
        assert error.mean() < (9 if form.mosaic else 6 if shallow else 2), form.name
        compared += 1
    assert compared > 100


@pytest.mark.parametrize(
    ("name", "samples", "packed"),
    [
        ("Y10P", [0x3FC, 0x001, 0x202, 0x103], "ff 00 80 40 e4"),
        ("Y12P", [0xABC, 0x123], "ab 12 3c"),
        ("Y14P", [0x3FC1, 0x0002, 0x2003, 0x1004], "ff 00 80 40 81 30 10"),
        ("Mono12Packed", [0xABC, 0x123], "ab 3c 12"),
        ("Mono10Packed", [0x3FD, 0x006], "ff 21 01"),
        ("Mono12p", [0xABC, 0x123], "bc 3a 12"),
        ("Mono10p", [0x3FF, 0, 0x001, 0x200], "ff 03 10 00 80"),
        ("Y10BPACK", [0x3FF, 0, 0x001, 0x200], "ff c0 00 06 00"),
        ("gray2", [255, 0, 85, 170], "c6"),
        ("gray4_lsb", [17, 255], "f1"),
        ("gray1_lsb", [255, 255, 0, 0, 0, 0, 0, 0], "03"),
    ],
)
def test_a_packing_is_that_of_its_specification(name, samples, packed):
    raw = Raw.of(FORMATS[name], 1, len(samples))
    assert raw.apply(np.array(samples, raw.dtype).reshape(1, 1, -1, 1)).tobytes().hex(" ") == packed


def test_a_page_of_a_small_display_is_a_byte_for_each_column():
    picture = np.eye(8, 2, dtype="u1")[None, ..., None] * np.uint8(255)
    assert Raw.of(FORMATS["pages"], 8, 2).apply(picture).tobytes() == b"\1\2"


def test_formats_have_their_other_names_and_their_twins():
    names = ("I420", "yv12", "YUY2", "V4L2_PIX_FMT_SBGGR8", "p010", "srggb10p")
    assert [twin(pixel_format(name)).name for name in names[:4]] == [
        *("YVU420", "yuv420p", "yvyu422", "bayer_rggb8")
    ]
    assert [pixel_format(name).name for name in names[4:]] == ["p010le", "SRGGB10P"]


# The bytes of one pixel, and what each standard's document says that they hold.
RGB, RGBA = {"R": 1, "G": 2, "B": 3}, {"R": 1, "G": 2, "B": 3, "A": 4}
PIXELS = [
    ("V4L2_PIX_FMT_YUV444", "23 01", {"Y": 1, "U": 2, "V": 3}),
    ("V4L2_PIX_FMT_YUV555", "43 04", {"Y": 1, "U": 2, "V": 3}),
    ("V4L2_PIX_FMT_YUV565", "43 08", {"Y": 1, "U": 2, "V": 3}),
    ("V4L2_PIX_FMT_YUV444M", "01 02 03", {"Y": 1, "U": 2, "V": 3}),
    ("V4L2_PIX_FMT_AYUV32", "04 01 02 03", {"Y": 1, "U": 2, "V": 3, "A": 4}),
    ("V4L2_PIX_FMT_ABGR32", "03 02 01 04", RGBA),
    ("V4L2_PIX_FMT_BGRA32", "04 03 02 01", RGBA),
    ("V4L2_PIX_FMT_ARGB32", "04 01 02 03", RGBA),
    ("V4L2_PIX_FMT_XBGR32", "03 02 01 00", RGB),
    ("V4L2_PIX_FMT_RGB565X", "08 43", RGB),
    ("V4L2_PIX_FMT_Y16_BE", "01 02", {"Y": 0x102}),
    ("DRM_FORMAT_RGB888", "03 02 01", RGB),
    ("DRM_FORMAT_XRGB8888", "03 02 01 00", RGB),
    ("DRM_FORMAT_RGBA8888", "04 03 02 01", RGBA),
    ("DRM_FORMAT_AYUV", "03 02 01 04", {"Y": 1, "U": 2, "V": 3, "A": 4}),
    ("DRM_FORMAT_YUV444", "01 02 03", {"Y": 1, "U": 2, "V": 3}),
    ("Mono12", "bc 0a", {"Y": 0xABC}),
    ("RGB8", "01 02 03", RGB),
    ("BGRa8", "03 02 01 04", RGBA),
    ("RGB565p", "41 18", RGB),
    ("YCbCr8_CbYCr", "02 01 03", {"Y": 1, "U": 2, "V": 3}),
]


@pytest.mark.parametrize(("name", "pixel", "samples"), PIXELS)
def test_a_standard_name_has_the_layout_of_its_own_standard(name, pixel, samples):
    raw, data = Raw.of(pixel_format(name), 1, 1), np.frombuffer(bytes.fromhex(pixel), "u1")
    assert raw.frame_bytes == len(data)
    assert {k: v.item() for k, v in raw.unpack(data[None]).items() if k != "X"} == samples


def test_genicam_names_a_mosaic_by_its_first_row():
    names = ("BayerRG8", "BayerGB10", "BayerGR12", "BayerBG16")
    assert [pixel_format(name).name for name in names] == [
        *("bayer_rggb8", "SGBRG10", "SGRBG12", "bayer_bggr16le")
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rgb8", "give rgb332 for one, or rgb24 for three"),
        ("ARGB32", "give V4L2_PIX_FMT_ARGB32"),
        ("rgba8888", "give DRM_FORMAT_RGBA8888"),
        ("V4L2_PIX_FMT_RGBP", "no pixel format"),
        ("V4L2_PIX_FMT_ARGB444", "no pixel format"),
    ],
)
def test_a_name_that_is_ambiguous_or_of_another_standard_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        pixel_format(name)


def test_the_player_is_told_of_padding_or_there_is_no_line():
    raw = replace(Raw.of(FORMATS["YVU420"], 1080, 1912), header=54, padding=8, later_padding=4)
    words = shlex.split(ffplay_command(raw, "it's a.yuv"))
    assert (words[4], words[6], words[8], words[-1]) == ("yuv420p", "1920x1080", "54", "it's a.yuv")
    assert words[10].startswith("swapuv,crop=1912:1080")
    assert ffplay_command(replace(raw, later_padding=8), "a.yuv") is None
