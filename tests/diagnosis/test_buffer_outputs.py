"""The copy of a raw buffer has all of its frames, and a suffix that is true."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from skimage import data as samples

import ungarble
from tests.buffers import planted_buffer
from tests.diagnosis.test_buffers import COFFEE, PHOTOGRAPHS, dump
from tests.files import read_csv
from tests.planted import same
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import FORMATS, pixel_format

HINTS = ("--shape", "128x192", "--pixel-format", "nv12")


def frames_of(raw, data):
    return raw.undo(data[None, None, :, None]).reshape(raw.frames, *raw.shape)


@pytest.mark.parametrize("suffix", ["jpg", "bmp", "webp", "mp4", "yuv", "bgr", "gray", "raw.gz"])
def test_bare_samples_are_not_written_under_the_name_of_another_format(run, suffix):
    dump("nv12")[1].tofile("dump.yuv")
    message = run("repair", "dump.yuv", "-o", f"x.{suffix}", *HINTS, status=2)
    assert f"not written as .{suffix}" in message
    assert [path.name for path in Path().iterdir()] == ["dump.yuv"]


@pytest.mark.parametrize("name", ["x.raw", "x.rgb", "x"])
def test_bare_samples_are_written_under_a_neutral_or_true_name(run, name):
    raw, data = dump("nv12")
    data.tofile("dump.yuv")
    run("repair", "dump.yuv", "-o", name, *HINTS)
    assert Path(name).read_bytes() == frames_of(raw, data).tobytes()


def test_bytes_without_a_picture_are_not_copied_under_the_name_of_an_image(run):
    Path("words.raw").write_text("no picture is here\n" * 500)
    assert "no picture was found" in run("repair", "words.raw", "-o", "x.jpg", status=2)


def test_the_repaired_dumps_of_a_folder_lose_a_suffix_that_has_become_false(run):
    Path("in").mkdir()
    for name in ("a.nv12", "a.nv12.raw", "b.bin"):
        dump("nv12")[1].tofile(f"in/{name}")
    run("repair", "in", "-o", "out", *HINTS)
    sizes = {path.name: path.stat().st_size for path in Path("out").iterdir()}
    assert sizes == dict.fromkeys(["a.nv12.raw.raw", "a.nv12.raw", "b.bin"], 128 * 192 * 3)
    assert read_csv(Path("out.manifest.csv"))[0]["note"] == "written as a.nv12.raw.raw"


@pytest.mark.parametrize("name", ["nv12", "yuv420p", "yuyv422", "rgb24"])
@pytest.mark.parametrize(("whole", "share"), [(3, 0.87), (3, 0.15), (1, 0.87)])
@pytest.mark.slow
def test_a_last_frame_that_is_cut_off_is_kept(tmp_path, name, whole, share):
    truth = replace(Raw.of(FORMATS[name], 128, 192), frames=whole + 1)
    data = truth.apply(
        np.concatenate([COFFEE[k : 128 + k, k : 192 + k] for k in range(whole + 1)])[None]
    ).ravel()
    cut = data[: int((whole + share) * truth.frame_bytes)]
    cut.tofile(path := tmp_path / "clip.raw")
    hints = {"shape": "128x192", "pixel_format": f"{name}:bt601:limited"}
    (group,) = ungarble.scan(path, out=tmp_path / "found", **hints).groups
    assert group.repair == "partial"
    assert "into its last frame" in group.summary
    written = np.load(ungarble.repair(path, tmp_path / "found", out=tmp_path / "a.npy").out)
    wanted = frames_of(truth, data)
    kept = ~group.transform.lost(cut[None, None, :, None]).reshape(wanted.shape).any(axis=3)
    assert kept[:whole].all()
    assert same(written[kept], wanted[kept])
    assert np.array_equal(eval(group.transform.code(), {"x": cut, "np": np}), written)
    assert written[-1, :8].any()
    assert np.ptp(written[-1, -1, -1]) <= 1 or name == "yuv420p"  # whose U may be there


@pytest.mark.parametrize("name", list(FORMATS)[::7])
def test_what_is_missing_of_a_frame_is_black(name):
    raw = replace(Raw.of(FORMATS[name], 16, 24), frames=2, header=3, padding=2)
    black = np.zeros((1, 32, 24, raw.form.channels), raw.dtype)
    cut = replace(raw, missing=raw.frame_bytes // 2)
    assert same(cut.undo(cut.apply(black)), raw.undo(raw.apply(black)))


@pytest.mark.parametrize(
    "trailer", [bytes(20_000), np.random.default_rng(0).bytes(20_000)], ids=len
)
def test_a_trailer_is_no_frame(trailer):
    data = dump("rgb24", frames=2)[1].tobytes() + trailer
    (group,) = ungarble.scan(data, shape="128x192", pixel_format="rgb24").groups
    assert group.transform.frames == 2


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.slow
def test_the_empty_half_of_a_picture_on_black_is_kept(channels):
    y, x = np.ogrid[:256, :192]
    disc = np.hypot(y - 55, x - 96)[..., None] < 50
    picture = (samples.astronaut()[:256, :192, :channels] * disc).squeeze()
    assert same(ungarble.repair(picture.tobytes())[0], picture)


@pytest.mark.parametrize(("name", "whole"), [("nv12", 1), ("yuv420p", 3), ("yuv422p", 2)])
@pytest.mark.slow
def test_a_planar_clip_that_is_cut_off_is_read_with_no_hints(name, whole):
    truth, data = planted_buffer(
        FORMATS[name], PHOTOGRAPHS[1:2], np.random.default_rng(0), frames=4
    )
    cut = data[: int((whole + 0.87) * truth.frame_bytes)]
    raw = ungarble.scan(cut.tobytes()).groups[0].transform
    assert (raw.pixel_format, raw.shape, raw.frames) == (name, truth.shape, whole + 1)


@pytest.mark.parametrize("name", ["V4L2_PIX_FMT_YUV444", "YCbCr8_CbYCr", "RGB8"])
@pytest.mark.parametrize("shape", [None, "128x192"])
@pytest.mark.slow
def test_a_dump_is_read_by_the_name_that_its_camera_gives(name, shape):
    raw = Raw.of(pixel_format(name), 128, 192)
    data = raw.apply(COFFEE[None, :128, :192]).ravel()
    (picture,) = ungarble.repair(data.tobytes(), shape=shape, pixel_format=f"{name}:bt601:limited")
    assert same(picture, frames_of(raw, data)[0])
    assert np.abs(picture - COFFEE[:128, :192].astype(int)).mean() < 10
