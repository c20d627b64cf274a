"""Video is sampled, repaired with its times and other streams, and otherwise copied."""

import numpy as np
import pytest

import ungarble
from tests.files import snapshot
from tests.planted import same
from tests.real import snapshots
from tests.tensors import pan
from tests.videos import CODECS, read_video, write_video
from ungarble.datasets import batches
from ungarble.datasets.collections import open_plain
from ungarble.transforms import EXIF_TURNS

SCENES = [pan(x, 12, (64, 96), 2) for x in snapshots()]


def garbled(frames):
    """In patches of 16 pixels that were never put back."""
    count, height, width, _ = frames.shape
    return (
        frames.reshape(count, height // 16, 16, width // 16, 16, 3)
        .swapaxes(2, 3)
        .reshape(frames.shape)
    )


def error(first, second):
    return np.abs(first - second.astype(int)).mean()


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.slow
def test_a_repaired_video_keeps_its_frames_times_and_sound(suffix, tmp_path):
    times = range(12) if suffix == ".avi" else [0, 1, 2, 4, 5, 6, 9, 10, 11, 12, 15, 16]
    path = write_video(tmp_path / f"in{suffix}", garbled(SCENES[0]), sound=True, times=times)
    result = ungarble.repair(path, out=tmp_path / f"out{suffix}")
    assert [(g.repair, g.count) for g in result.findings.groups] == [("partial", 12)]
    (given, *kept), (frames, *rest) = read_video(path), read_video(result.out)
    assert rest == kept
    assert error(frames, SCENES[0]) < error(given, SCENES[0]) / 4


@pytest.mark.parametrize(("suffix", "codec"), [*CODECS.items(), (".avi", "mjpeg")])
@pytest.mark.slow
def test_the_clean_frames_of_a_repaired_video_stay_the_same(suffix, codec, tmp_path):
    path = write_video(
        tmp_path / f"in{suffix}", [*SCENES[0], *garbled(SCENES[2]), *SCENES[4]], codec
    )
    result = ungarble.repair(path, out=tmp_path / f"out{suffix}")
    (given, times, *_), (frames, new_times, *_) = read_video(path), read_video(result.out)
    assert (result.findings.names[12], new_times) == (f"in{suffix}#12", times)
    assert np.flatnonzero((given != frames).any(axis=(1, 2, 3))).tolist() == list(range(12, 24))


@pytest.mark.slow
def test_one_garbled_camera_of_three_is_found_and_nothing_else(tmp_path):
    for number, camera in enumerate(["top", "wrist", "side"]):
        for episode in range(3):
            frames = np.ascontiguousarray(SCENES[2 * number][episode:])
            path = tmp_path / "robot" / "videos" / camera / f"episode_{episode}.mp4"
            write_video(path, garbled(frames) if camera == "wrist" else frames, g="2")
    result = ungarble.repair(tmp_path / "robot", out=tmp_path / "copy")
    (group,) = result.findings.groups
    assert [result.findings.names[k] for k in group.indices] == [
        name for name in result.findings.names if "wrist" in name
    ]
    old, new = snapshot(tmp_path / "robot"), snapshot(result.out)
    assert {name.split("/")[1] for name in old if old[name] != new[name]} == {"wrist"}


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"x264-params": "keyint=9:open-gop=1:scenecut=0"}),
        ("a.mkv", "libx264", {"g": "7"}),
        ("a.avi", "mpeg4", {"g": "7"}),
        ("a.avi", "libx264", {"g": "7"}),
        ("a.webm", "libvpx-vp9", {"g": "7"}),
    ],
)
def test_any_frame_can_be_read_by_its_number(name, codec, options, tmp_path):
    path = write_video(tmp_path / name, np.concatenate(SCENES[:3]), codec, **options)
    frames, source = read_video(path)[0], open_plain(path)
    assert len(source.names) == 36
    for wanted in ([0, 8, 9, 35], [17], [6, 7, 26, 27, 28]):
        assert same(np.concatenate([b.images for b in batches(source, wanted)]), frames[wanted])


@pytest.mark.slow
def test_a_long_video_is_sampled_and_read_closely_where_something_shows(tmp_path, monkeypatch):
    monkeypatch.setattr("ungarble.datasets.containers.video.index.ALL_UP_TO", 0)
    monkeypatch.setattr("ungarble.diagnosis.steps.sequences.AROUND", 10)
    frames = np.concatenate(SCENES * 4)
    clean = ungarble.check(write_video(tmp_path / "clean.mp4", frames, g="12"))
    assert (clean.examined < 40, "were not read" in clean.unchecked[-1]) == (True, True)
    frames[200:206] = garbled(frames[200:206])
    findings = ungarble.scan(write_video(tmp_path / "struck.mp4", frames, g="12"))
    assert [group.indices.tolist() for group in findings.groups] == [list(range(200, 206))]
    assert findings.examined < 120


def test_a_video_that_is_cut_short_does_not_pass(tmp_path):
    for suffix in (".mp4", ".mkv"):
        path = write_video(tmp_path / f"a{suffix}", np.concatenate(SCENES * 2))
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert [(each.name, "cut short" in each.reason) for each in ungarble.scan(tmp_path).unread] == [
        *(("a.mp4", True), ("a.mkv", True))
    ]


def test_a_playlist_under_the_name_of_a_video_is_not_followed(tmp_path):
    write_video(tmp_path / "real.mkv", SCENES[0])
    (path := tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mkv\n")
    with pytest.raises(ungarble.InputError, match="is no MP4"):
        ungarble.scan(path)


def test_a_video_from_a_phone_is_turned_as_a_player_turns_it(tmp_path):
    path = write_video(tmp_path / "a.mp4", np.rot90(SCENES[0], -1, (1, 2)), turned=90)
    (batch,) = batches(open_plain(path), [0])
    assert error(EXIF_TURNS[batch.orientation].apply(batch.images), SCENES[0][:1]) < 6
    copy = ungarble.apply("negative", path, out=tmp_path / "b.mp4").out
    assert next(batches(open_plain(copy), [0])).orientation == batch.orientation


@pytest.mark.parametrize(("pixels", "verdict"), [("bgr0", "exact"), ("yuv420p", "partial")])
def test_a_lossless_video_comes_back_exactly_if_it_holds_rgb(pixels, verdict, tmp_path):
    video = write_video(tmp_path / "in.mkv", np.roll(SCENES[0], 40, 2), "ffv1", pixels=pixels)
    result = ungarble.repair(video, out=tmp_path / "out.mkv")
    assert [group.repair for group in result.findings.groups] == [verdict]
    assert same(read_video(result.out)[0], SCENES[0]) == (verdict == "exact")
