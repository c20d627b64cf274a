"""Write a video again with some frames changed. Its other streams are copied packet by packet."""

from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import cause_of
from ungarble.datasets.containers.video.frames import av, decoded, like, number_of, samples_of
from ungarble.datasets.containers.video.index import Index, opened
from ungarble.datasets.source import UNTOUCHED, CannotKeep, Edit

MUXERS = {".mkv": "matroska", ".webm": "webm", ".avi": "avi", ".mov": "mov"}  # the rest are MP4
QUIET = "log-level=error:bframes=0"
Encoder = tuple[str, dict[str, str]]
LOSSLESS: dict[str, Encoder] = {
    "h264": ("libx264", {"qp": "0"}),
    "hevc": ("libx265", {"x265-params": f"lossless=1:{QUIET}"}),
    "vp9": ("libvpx-vp9", {"lossless": "1", "cpu-used": "4"}),
    **{name: (name, {}) for name in ("ffv1", "huffyuv", "ffvhuff", "png", "rawvideo", "utvideo")},
}
FINE: dict[str, Encoder] = {
    "h264": ("libx264", {"crf": "10", "bf": "0"}),
    "hevc": ("libx265", {"crf": "10", "x265-params": QUIET}),
    "vp9": ("libvpx-vp9", {"crf": "8", "b": "0", "cpu-used": "4"}),
    "vp8": ("libvpx", {"crf": "4", "qmax": "8", "b": "50M", "auto-alt-ref": "0"}),
    **{name: (name, {"qmin": "1", "qmax": "2"}) for name in ("mpeg4", "mjpeg")},
}
SEPARATE = "mjpeg"  # each frame is coded alone, so the packet of one that is not changed is kept
COLOURS = ("colorspace", "color_range", "color_primaries", "color_trc")


def rewrite(source: Path, index: Index, kind: str, target: Path, edit: Edit) -> None:
    """Raises `CannotKeep` unless the new file has the old one's frames at the old times."""
    if index.unread:
        raise CannotKeep(index.unread[0])
    try:
        with opened(source) as old, av.open(f"file:{target}", "w", MUXERS.get(kind, "mp4")) as new:
            _transcode(old, new, index, _first_frame(source, index, edit), edit)
    except (av.FFmpegError, ValueError) as error:
        if isinstance(error, OSError | CannotKeep):
            raise
        raise CannotKeep(f"it cannot be encoded again: {cause_of(error)}") from error
    if len(times := (written := Index.of(target)).times) != len(index.times):
        raise CannotKeep(f"only {len(times):,} of its {len(index.times):,} frames would be kept")
    if index.timed and not np.allclose(_seconds(target), _seconds(source), 0, 1e-3):
        raise CannotKeep("the times of its frames cannot be kept")
    kept = np.flatnonzero(edit.labels == UNTOUCHED)[:1].tolist()
    pairs = zip(decoded(source, index, kept), decoded(target, written, kept), strict=True)
    if not all(np.array_equal(samples_of(a), samples_of(b)) for (_, a), (_, b) in pairs):
        raise CannotKeep("its clean frames would not stay the same")


def altered(source: Path, index: Index, target: Path, edit: Edit) -> set[int]:
    """The changed frames that the new file may not give back sample for sample."""
    touched = edit.touched
    if not index.lossless:
        return set(touched)
    olds, news = decoded(source, index, touched), decoded(target, Index.of(target), touched)
    return set(touched) - {
        number
        for (number, old), (_, new) in zip(olds, news, strict=False)
        if np.array_equal(edit.of_one(number)(samples_of(old)), samples_of(new))
    }


def _seconds(path: Path) -> Any:
    with opened(path) as file:
        index = Index.of(path)
        times = index.times - index.times[0] * (file.format.name == "avi")  # which has no start
        return times * float(file.streams[index.stream].time_base)


def _changed(frame: Any, number: int, edit: Edit) -> Any:
    if edit.labels[number] == UNTOUCHED:
        return frame
    return like(frame, edit.of_one(number)(samples_of(frame)))


def _first_frame(source: Path, index: Index, edit: Edit) -> tuple[Any, Any]:
    """As it is, and as it will be."""
    for _, frame in decoded(source, index, [0]):
        return frame, _changed(frame, 0, edit)
    raise CannotKeep("its first frame cannot be decoded")


def _encoder(codec: str, container: str, frame: Any, every: bool) -> Encoder:
    """Frames that are not changed must stay the same, so then it has to be lossless."""
    if frame.format.is_rgb and codec == "h264":
        return "libx264rgb", LOSSLESS[codec][1]
    known = LOSSLESS | FINE if every or codec == SEPARATE else LOSSLESS
    return known.get(codec) or known[{"webm": "vp9", "avi": "ffv1"}.get(container, "h264")]


def _video_like(old: Any, new: Any, first: tuple[Any, Any], every: bool) -> Any:
    given, frame = first
    name, options = _encoder(old.codec.canonical_name, new.format.name, frame, every)
    stream = new.add_stream(name, old.guessed_rate or old.average_rate, options)
    stream.height, stream.width, stream.pix_fmt = frame.height, frame.width, frame.format.name
    stream.time_base = stream.codec_context.time_base = old.time_base
    for field in COLOURS:
        setattr(stream.codec_context, field, getattr(old.codec_context, field))
    if old.sample_aspect_ratio:
        stream.codec_context.sample_aspect_ratio = old.sample_aspect_ratio
    if (matrix := given.side_data.get("DISPLAYMATRIX")) is not None:
        stream.set_display_matrix(np.frombuffer(matrix, np.int32).tolist())
    return stream


def _transcode(old: Any, new: Any, index: Index, first: tuple[Any, Any], edit: Edit) -> None:
    every = len(edit.touched) == len(edit.labels)
    streams = [
        _video_like(each, new, first, every)
        if each.index == index.stream
        else new.add_stream_from_template(each, opaque=True)
        for each in old.streams
    ]
    new.metadata.update(old.metadata)
    new.set_chapters(old.chapters())
    for given, stream in zip(old.streams, streams, strict=True):
        stream.metadata.update(given.metadata)
        stream.disposition = given.disposition
    video, count, durations = streams[index.stream], 0, dict[int, int]()

    def encode(frame: Any) -> None:
        for packet in video.encode(frame):
            packet.duration = durations.pop(packet.pts, 0)
            new.mux(packet)

    for packet in old.demux():
        if packet.stream.index != index.stream:
            if packet.size:
                packet.stream = streams[packet.stream.index]
                new.mux(packet)
            continue
        for given in packet.decode():
            frame = _changed(given, number := number_of(given, count, index), edit)
            if (frame.height, frame.width) != (video.height, video.width):
                raise CannotKeep("only some of its frames would change their size")
            time = int(index.times[number] - index.times[0] * (not index.timed))
            frame.pts, frame.time_base, durations[time] = time, given.time_base, given.duration
            frame.pict_type = av.video.frame.PictureType["I" if given.key_frame else "NONE"]
            if frame is given and packet.stream.codec.name == SEPARATE:
                packet.stream = video
                new.mux(packet)
            else:
                encode(frame)
            count += 1
            edit.advance(1)
    encode(None)
