"""A changed video keeps everything but its encoding, or is left as it is with the reason."""

import json
import shutil
import struct
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest

import ungarble
from tests.datasets.test_video import SCENES, error, garbled
from tests.videos import read_video, write_video
from ungarble.datasets import UNTOUCHED, Edit
from ungarble.datasets.collections import open_plain
from ungarble.datasets.containers.video.comparing import check_copy
from ungarble.datasets.containers.video.index import Index
from ungarble.datasets.source import CannotKeep

FRAMES = np.ascontiguousarray(SCENES[0][:6])
ALPHA = np.broadcast_to(np.arange(96, dtype="u1")[:, None] * 2, (6, 64, 96, 1))
HDR10 = (
    "log-level=error:max-cll=1000,400:chromaloc=2:"
    "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
)
GPS = {"com.apple.quicktime.location.ISO6709": "+48.85+002.35/"}
CHAPTERS = [
    {"id": k, "start": k, "end": k + 1, "time_base": Fraction(1, 10), "metadata": {"title": title}}
    for k, title in enumerate(["one", "two"])
]
FLAGS = av.codec.context.Flags
INTERLACED = {"flags": FLAGS.interlaced_dct | FLAGS.global_header}
BT2020 = {"color_primaries": 9, "color_trc": 16, "colorspace": 9}
WIDE = {"sample_aspect_ratio": Fraction(4, 3)}


def make(path, codec="libx264", pixels="yuv420p", options=None, stream=None, **more):
    """Write six frames. `more` may hold tags, stream_tags, chapters, muxing and fields."""
    with av.open(path, "w", container_options=more.get("muxing")) as file:
        file.metadata.update(more.get("tags", {}))
        file.set_chapters(more.get("chapters", []))
        video = file.add_stream(codec, 30, options, width=96, height=64, pix_fmt=pixels)
        video.metadata.update(more.get("stream_tags", {}))
        for name, value in (stream or {}).items():
            setattr(video.codec_context, name, value)
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_buffer(width=96, height=64, format="rgba", time_base=Fraction(1, 30)),
            graph.add("setfield", more.get("fields", "prog")),
            graph.add("buffersink"),
        ).configure()
        for time, samples in enumerate(np.concatenate([FRAMES, ALPHA], axis=3)):
            frame = av.VideoFrame.from_ndarray(samples, "rgba")
            frame.pts, frame.time_base = time, Fraction(1, 30)
            graph.push(frame)
            file.mux(video.encode(graph.pull()))
        file.mux(video.encode(None))
    return path


KINDS = {
    "alpha.webm": {"codec": "libvpx-vp9", "pixels": "yuva420p"},
    "keys.mov": {"tags": GPS, "muxing": {"movflags": "use_metadata_tags+faststart"}},
    "hdr.mp4": {
        "codec": "libx265",
        "pixels": "yuv420p10le",
        "options": {"x265-params": HDR10},
        "stream": BT2020 | {"codec_tag": "hvc1"},
    },
    "hdr.mkv": {"codec": "libx265", "pixels": "yuv420p10le", "options": {"x265-params": HDR10}},
    "top.mp4": {"fields": "tff", "stream": INTERLACED | {"field_order": 2}},
    "bottom.mkv": {"fields": "bff", "stream": INTERLACED | {"field_order": 3}},
    "wide.avi": {"codec": "mpeg4", "stream": WIDE},
    "prores.mov": {"codec": "prores_ks", "pixels": "yuv422p10le"},
    "prores4444.mov": {"codec": "prores_ks", "pixels": "yuva444p10le"},
    "timecode.mp4": {"stream_tags": {"timecode": "01:02:03:04"}},
    "timecode.mov": {"stream_tags": {"timecode": "01:02:03:04"}},
    "chapters.mp4": {"chapters": CHAPTERS},
    "chapters.mov": {"chapters": CHAPTERS},
    "chapters.mkv": {"chapters": CHAPTERS, "tags": {"title": "café"}},
    "rgb.mkv": {"codec": "libx264rgb", "pixels": "rgb24"},
}


def mirror(path, changed=slice(None)):
    """Write a copy in which some frames are mirrored."""
    source = open_plain(path)
    labels = np.full(len(source.names), UNTOUCHED)
    labels[changed] = 0
    source.save(out := path.with_stem("out"), Edit(labels, [lambda images: images[:, :, ::-1]]))
    return out


def describe(path):
    with av.open(path) as file:
        video, frame = file.streams.video[0], next(file.decode(video=0))
        sides = {kind.name: bytes(data) for kind, data in frame.side_data.items()}
        sides.pop("SEI_UNREGISTERED", None)
        tags = [
            {k.lower(): value for k, value in each.metadata.items() if k.lower() != "encoder"}
            for each in (file, *file.streams)
        ]
        shown = (video.sample_aspect_ratio or 1, video.field_order > 1 and video.field_order)
        colours = (frame.color_range, frame.color_trc, frame.color_primaries, frame.format.name)
        tag = video.codec_tag if path.suffix != ".avi" else None
        return tags, file.chapters(), sides, shown, colours, frame.interlaced_frame, tag


@pytest.mark.parametrize("changed", [slice(None), slice(2, 4)], ids=["all", "some"])
@pytest.mark.parametrize("name", KINDS)
def test_a_changed_video_keeps_what_it_holds(name, changed, tmp_path):
    path = make(tmp_path / name, **KINDS[name])
    out = mirror(path, changed)
    assert describe(out) == describe(path)
    wanted, found = (np.array(open_plain(p).edited(Edit(np.full(6, -1), []))) for p in (path, out))
    wanted[changed] = wanted[changed, :, ::-1]
    assert error(found, wanted) < 0.02 * np.iinfo(wanted.dtype).max


def run_ffprobe(path):
    streams = (
        "codec_type,pix_fmt,color_range,color_space,color_transfer,color_primaries,chroma_location,"
        "field_order,codec_tag_string,sample_aspect_ratio,avg_frame_rate,nb_frames"
    )
    entries = f"stream={streams}:stream_disposition:stream_side_data:chapter:format=duration"
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_entries", entries, path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffprobe")
@pytest.mark.parametrize("name", KINDS)
@pytest.mark.slow
def test_ffprobe_sees_no_difference(name, tmp_path):
    path = make(tmp_path / name, **KINDS[name])
    assert run_ffprobe(mirror(path)) == run_ffprobe(path)


def test_the_alpha_of_vp9_moves_with_the_picture(tmp_path):
    path = make(tmp_path / "in.webm", **KINDS["alpha.webm"])
    decoder = av.CodecContext.create("libvpx-vp9", "r")
    with av.open(ungarble.apply("mirror", path, out=tmp_path / "out.webm").out) as file:
        frames = [frame for packet in file.demux() for frame in decoder.decode(packet)]
    alpha = np.array([frame.to_ndarray(format="rgba")[..., 3:] for frame in frames])
    assert error(alpha, ALPHA[:, :, ::-1]) < 2


@pytest.mark.slow
def test_a_repaired_mp4_keeps_boxes_that_ffmpeg_does_not_read(tmp_path):
    path = write_video(tmp_path / "in.mp4", garbled(SCENES[0]), sound=True)
    ending = struct.pack(">I4s", 32, b"uuid") + b"a camera's own 24 bytes." + b"a trailer"
    path.write_bytes(path.read_bytes() + ending)
    result = ungarble.repair(path, out=tmp_path / "out.mp4")
    assert (result.changed, result.out.read_bytes().endswith(ending)) == (12, True)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_video_whose_sides_change_places_states_its_new_size(suffix, tmp_path):
    path = write_video(tmp_path / f"in{suffix}", FRAMES, sound=True)
    out = ungarble.apply("transpose", path, out=tmp_path / f"out{suffix}").out
    (_, *kept), (frames, *rest) = read_video(path), read_video(out)
    assert (rest, error(frames, FRAMES.swapaxes(1, 2)) < 6) == (kept, True)
    assert (struct.pack(">II", 64 << 16, 96 << 16) in out.read_bytes()) == (suffix == ".mp4")


def test_a_stream_that_misstates_its_field_order_stays_as_it_was(tmp_path):
    path = make(tmp_path / "in.mov", fields="bff", stream=INTERLACED)
    assert describe(mirror(path)) == describe(path)


def test_a_tag_that_is_not_utf_8_keeps_its_bytes(tmp_path):
    path = make(tmp_path / "in.avi", "mpeg4", tags={"title": "cafe"})
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert b"caf\xe9" in mirror(path).read_bytes()


def test_a_fragmented_mp4_is_changed(tmp_path):
    path = make(tmp_path / "in.mp4", muxing={"movflags": "frag_keyframe+empty_moov"})
    assert len(open_plain(mirror(path)).names) == 6


def test_a_video_that_would_lose_something_is_copied_and_the_reason_given(tmp_path):
    (tmp_path / "in").mkdir()
    make(tmp_path / "in" / "plain.mp4")
    # FFmpeg reads an AVI's date of recording, and does not write it.
    data = bytearray(make(path := tmp_path / "in" / "dated.avi", "mpeg4").read_bytes())
    start = data.rindex(b"JUNK", 0, data.index(b"movi"))
    (size,) = struct.unpack_from("<I", data, start + 4)
    chunk = struct.pack("<4sI26s", b"IDIT", 26, b"Mon Mar 03 09:44:56 2008\n")
    data[start : start + 42] = chunk + struct.pack("<4sI", b"JUNK", size - 34)
    path.write_bytes(data)
    result = ungarble.apply("flip", tmp_path / "in", out=tmp_path / "out")
    assert (result.changed, (result.out / "dated.avi").read_bytes()) == (6, data)
    assert "would not keep its tag creation_time" in result.skipped[-1].reason


@pytest.mark.parametrize(
    ("name", "without", "lost"),
    [
        ("alpha.webm", {"pixels": "yuv420p"}, "tag alpha_mode"),
        ("keys.mov", {"tags": {}}, "iso6709"),
        ("hdr.mkv", {"options": {"x265-params": "log-level=error:chromaloc=2"}}, "light level"),
        ("hdr.mkv", {"options": {"x265-params": HDR10.replace("loc=2", "loc=1")}}, "chroma loc"),
        ("hdr.mp4", {"stream": {}}, "colour"),
        ("top.mp4", {"fields": "prog", "stream": {}}, "field order"),
        ("top.mp4", {"fields": "bff"}, "interlacing of its frames"),
        ("wide.avi", {"stream": {}}, "aspect ratio"),
        ("timecode.mov", {"stream_tags": {}}, "number of streams"),
        ("chapters.mkv", {"chapters": []}, "its chapters"),
        ("prores4444.mov", {"pixels": "yuv444p10le"}, "pixel format"),
    ],
)
def test_the_comparison_names_what_a_copy_lacks(name, without, lost, tmp_path):
    old = make(tmp_path / name, **KINDS[name])
    new = make(old.with_stem("copy"), **KINDS[name] | without)
    with pytest.raises(CannotKeep, match=lost):
        check_copy(old, Index.of(old), new, Edit(np.zeros(6, int), [np.copy]))


def test_the_comparison_sees_side_data_that_only_the_container_has(tmp_path):
    old, new = (write_video(tmp_path / f"{k}.mp4", FRAMES, turned=k) for k in (90, 0))
    with pytest.raises(CannotKeep, match="side data 'Display Matrix'"):
        check_copy(old, Index.of(old), new, Edit(np.zeros(6, int), [np.copy]))
