"""A raw buffer gives up its format, size, stride and frames, or is said to have none."""

import io
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data as samples

import ungarble
from tests import planted
from tests.buffers import in_terms_of, is_right, no_pictures, planted_buffer
from tests.files import read_csv
from tests.planted import same
from tests.real import frozen, grey
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import FORMATS

CAT, COFFEE = frozen(samples.chelsea()[::2, ::2][:149, :223]), frozen(samples.coffee()[::3, ::3])
PHOTOGRAPHS = [samples.astronaut()[:200, 100:330], samples.coffee()[::2, ::2], samples.chelsea()]


def reading(data, **hints):
    (group,) = ungarble.scan(data.tobytes(), **hints).groups
    return group


def dump(name, picture=COFFEE[:128, :192], **layout):
    raw = replace(Raw.of(FORMATS[name], *picture.shape[:2]), **layout)
    frame = in_terms_of(raw.form, picture, np.random.default_rng(0))
    frames = [np.roll(frame, 2 * k, axis=1) for k in range(raw.frames)]
    return raw, raw.apply(np.concatenate(frames)[None]).ravel()


def as_bytes(image, header=0, padding=0):
    rows = np.pad(
        np.ascontiguousarray(image).reshape(len(image), -1).view("u1"), ((0, 0), (0, padding))
    )
    return np.random.default_rng(0).bytes(header) + rows.tobytes()


@pytest.mark.parametrize(
    ("original", "store"),
    [
        (CAT, as_bytes),
        (grey(CAT), as_bytes),
        (np.dstack([CAT, np.full(CAT.shape[:2], 255, "u1")]), as_bytes),
        (CAT, lambda x: as_bytes(x, header=54, padding=2)),
        (grey(COFFEE), lambda x: as_bytes(x, header=1024)),
        (COFFEE, lambda x: as_bytes(x.transpose(2, 0, 1))),
        (planted.sixteen_bits(grey(CAT)), as_bytes),
        (planted.sixteen_bits(CAT), lambda x: as_bytes(x.astype(">u2"))),
        (grey(COFFEE).astype("u2") * 16, as_bytes),
        (planted.sixteen_bits(samples.camera()[::4, ::4]) >> 4, as_bytes),
        ((CAT / 255).astype("f4"), as_bytes),
        ((COFFEE / 255).astype("f2"), as_bytes),
        (COFFEE / 255, as_bytes),
        (samples.page(), as_bytes),
        (COFFEE, lambda x: as_bytes(x) + bytes(7 * x.size)),
    ],
)
@pytest.mark.slow
def test_a_raw_buffer_gives_up_its_width_channels_and_type(original, store):
    findings = ungarble.scan(store(original))
    assert same(ungarble.repair(store(original), findings)[0], original)
    x = np.frombuffer(store(original), "u1")
    assert (eval(findings.groups[0].code, {"x": x, "np": np}) == original).all()


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "u4", "i8"])
def test_an_array_of_a_type_that_no_device_writes_is_read_when_the_type_is_told(dtype):
    original = (CAT.astype(int) - 128 * (dtype[0] == "i")).astype(dtype)
    assert same(ungarble.repair(original.tobytes(), dtype=dtype)[0], original)


@pytest.mark.parametrize("alpha", [0, 255])
def test_the_channels_that_are_told_are_kept(alpha):
    original = np.dstack([CAT, np.full(CAT.shape[:2], alpha, "u1")])
    assert same(ungarble.repair(original.tobytes(), shape=original.shape)[0], original)


@pytest.mark.slow
def test_a_screen_that_is_mostly_grey_keeps_its_colours():
    screen = np.dstack([np.pad(samples.text(), 20, constant_values=255)] * 4)
    screen[:12], screen[..., 3] = (60, 60, 200, 0), 255
    assert same(ungarble.repair(screen.tobytes())[0], screen)


@pytest.mark.parametrize("name", ["nv12", "yuyv422", "bgra"])
@pytest.mark.slow
def test_all_frames_of_a_clip_that_was_cut_off_are_found(name):
    truth, data = planted_buffer(FORMATS[name], PHOTOGRAPHS[:1], np.random.default_rng(0), frames=4)
    data = data[: len(data) * 9 // 10]
    assert is_right(reading(data).transform, replace(truth, missing=truth.end - len(data)), data)


def test_a_raw_file_is_written_as_a_picture(tmp_path):
    (tmp_path / "frame.dat").write_bytes(as_bytes(CAT, header=20))
    ungarble.repair(
        tmp_path / "frame.dat", raw=True, shape="149x223", dtype="uint8", out=tmp_path / "a.png"
    )
    assert same(np.asarray(Image.open(io.BytesIO((tmp_path / "a.png").read_bytes()))), CAT)


@pytest.mark.slow
def test_random_bytes_are_no_picture():
    assert ungarble.scan(np.random.default_rng(0).bytes(60000)).groups[0].repair == "none"


@pytest.mark.slow
def test_bytes_that_gave_no_picture_are_not_written_as_one(tmp_path):
    (tmp_path / "noise.raw").write_bytes(np.random.default_rng(0).bytes(9000))
    with pytest.raises(ungarble.InputError, match="no picture was found"):
        ungarble.repair(tmp_path / "noise.raw", out=tmp_path / "noise.png")
    assert not (tmp_path / "noise.png").exists()


COMMON = [
    *("nv12", "yuv420p", "yuv422p", "yuv444p", "yuyv422", "uyvy422", "p010le", "yuv420p10le"),
    *("bgra", "argb", "rgb565le", "rgb565be", "x2rgb10le", "rgbaf16le", "bayer_grbg8", "SRGGB10"),
    *("SBGGR10P", "SRGGB12P", "Mono12Packed", "Mono10p", "gray16be", "int16le", "gray4", "monob"),
]


@pytest.mark.parametrize("twist", ["odd", "stride", "header", "frames"])
@pytest.mark.slow
def test_the_common_formats_are_read_with_no_hints(twist):
    rng, wrong = np.random.default_rng(len(twist)), []
    for name in COMMON[len(twist) % 2 :: 2]:
        options = {twist: 3 if twist == "frames" else True}
        truth, data = planted_buffer(FORMATS[name], PHOTOGRAPHS, rng, **options)
        group = reading(data)
        if not (group.transform and is_right(group.transform, truth, data)):
            wrong.append((name, group.repair))
    assert len(wrong) <= 1 and "exact" not in dict(wrong).values(), wrong


@pytest.mark.slow
def test_planes_of_an_aligned_height_are_found():
    truth, data = dump("nv12", COFFEE[:120, :184], padding=8, gaps=(8 * 192, 4 * 192), frames=2)
    assert is_right(reading(data).transform, truth, data)


@pytest.mark.parametrize("name", ["nv12", "yuv420p", "bgra"])
@pytest.mark.parametrize("hint", ["shape", "pixel_format"])
@pytest.mark.slow
def test_a_true_hint_does_no_harm(name, hint):
    truth, data = dump(name, frames=3)
    found = reading(data, **{hint: "128x192" if hint == "shape" else name}).transform
    assert is_right(found, truth, data)


@pytest.mark.slow
def test_what_bytes_cannot_settle_is_not_exact_until_it_is_chosen():
    truth, data = dump("nv21", colours="bt709 full")
    guessed = reading(data)
    assert (guessed.repair, "--pixel-format nv21" in guessed.summary) == ("estimated", True)
    told = reading(data, shape="128x192", pixel_format="NV21:bt709:full")
    assert (told.repair, told.transform.pixel_format) == ("exact", "nv21")
    assert told.transform.colours == truth.colours

    _, data = dump("bgra")
    assert reading(data).repair == "up-to-symmetry"
    (picture,) = ungarble.repair(data.tobytes(), orient={"raw-1": "bgr"})
    assert same(picture[..., :3], COFFEE[:128, :192])


def test_three_grey_frames_may_be_one_colour_picture():
    data = np.stack([grey(each[:128, :192]) for each in PHOTOGRAPHS])
    guessed = reading(data)
    assert (guessed.transform.frames, guessed.repair) == (3, "estimated")
    assert "planes of colour pictures" in guessed.summary


@pytest.mark.slow
def test_a_name_is_evidence_and_no_order(tmp_path):
    _, data = dump("nv21")
    data.tofile(tmp_path / "a_192x128_nv21.yuv"), data.tofile(tmp_path / "a_96x128.rgb")
    named, misnamed = (
        ungarble.scan(path).groups[0].transform for path in sorted(tmp_path.iterdir())
    )
    assert (named.pixel_format, misnamed.pixel_format) == ("nv21", "nv12")
    assert named.shape == misnamed.shape == (128, 192, 3)


@pytest.mark.parametrize("kind", list(no_pictures(np.random.default_rng(0))))
@pytest.mark.slow
def test_bytes_that_are_no_picture_have_no_reading(kind):
    assert reading(no_pictures(np.random.default_rng(0))[kind]).repair == "none"


@pytest.mark.slow
def test_a_video_comes_out_with_its_frames_first(run):
    truth, data = dump("yuv420p", frames=4)
    data.tofile("my clip.yuv")
    (group,) = run("scan", "my clip.yuv", "-o", "found", "--json", status=1)["groups"]
    assert (group["pixel_format"], group["shape"], group["frames"]) == ("yuv420p", [128, 192], 4)
    assert shlex.split(group["command"])[3:7] == [
        "-pixel_format",
        "yuv420p",
        "-video_size",
        "192x128",
    ]
    wanted = truth.undo(data[None, None, :, None]).reshape(4, 128, 192, 3)
    assert same(eval(group["code"], {"x": data, "np": np}), wanted)
    for out, read in (("a.npy", np.load), ("a.tif", tifffile.imread)):
        run("repair", "my clip.yuv", "-o", out, "--findings", "found")
        assert same(read(out), wanted)
    other = ("--findings", "found", "--pixel-format", "yv12")
    assert "scan again" in run("repair", "my clip.yuv", "-o", "b.npy", *other, status=2)
    assert "4 frames" in run("repair", "my clip.yuv", "-o", "a.png", status=2)


@pytest.mark.slow
def test_the_dumps_of_a_folder_share_one_answer(run):
    Path("in").mkdir()
    for k, picture in enumerate([*PHOTOGRAPHS, np.zeros_like(CAT)]):
        dump("nv12", picture[:128, :192])[1].tofile(f"in/{k}.nv12")
    dump("yuyv422", COFFEE[:96, :192])[1].tofile("in/other.yuv")  # of the same size
    Path("in/notes.txt").write_text("a label")
    groups = run("repair", "in", "-o", "out", "--json")["groups"]
    assert [(g["pixel_format"], g["count"]) for g in groups] == [("nv12", 4), ("yuyv422", 1)]
    assert (Path("out/0.nv12.raw").stat().st_size, Path("out/notes.txt").read_text()) == (
        128 * 192 * 3,
        "a label",
    )


def test_an_unknown_format_is_named(run):
    Path("a.raw").write_bytes(bytes(999))
    assert "'nv13'" in run("scan", "a.raw", "--pixel-format", "nv13", status=2)


@pytest.mark.slow
def test_real_dumps_are_read_with_no_hints(data):
    for row in read_csv(data / "raw" / "manifest.csv"):
        raw = reading(np.fromfile(data / "raw" / row["file"], "u1")).transform
        assert raw.shape[2] == (1 if re.search("bayer|u2", row["format"]) else 3)
        assert (*raw.shape[:2], raw.frames) == tuple(
            int(row[k]) for k in ("height", "width", "frames")
        )


@pytest.mark.parametrize("name", ["nv12", "SRGGB10P", "gray1_lsb"])
@pytest.mark.slow
def test_true_hints_leave_a_right_reading_as_it_is(name):
    rng = np.random.default_rng(1)
    truth, data = planted_buffer(FORMATS[name], PHOTOGRAPHS, rng, header=True, frames=2)
    for hints in ({}, {"shape": truth.shape[:2]}, {"pixel_format": name}):
        assert is_right(reading(data, **hints).transform, truth, data)


@pytest.mark.slow
def test_each_dump_of_a_folder_is_read_as_its_own_name_says(tmp_path):
    for name in ("nv12", "nv21"):
        dump(name)[1].tofile(tmp_path / f"camera_{name}.yuv")
    groups = ungarble.scan(tmp_path).groups
    assert [(g.indices.tolist(), g.transform.pixel_format) for g in groups] == [
        ([0], "nv12"),
        ([1], "nv21"),
    ]


def test_a_told_matrix_holds_for_a_buffer_too_small_to_search():
    group = reading(np.arange(24, dtype="u1"), shape="4x4", pixel_format="nv12:bt709:full")
    assert group.transform.colours == "bt709 full"
