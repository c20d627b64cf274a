"""What a video's packets say of its frames. They are read without decoding, which is quick."""

import itertools
import re
from array import array
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import Array, InputError, optional
from ungarble.datasets.limits import check_frames, check_pixels
from ungarble.datasets.source import NoImage

av = optional("av", "video", "Video")

# FFmpeg would also follow a playlist that is named as a video, to other files or hosts.
ONLY_VIDEO = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "file"}
ALL_UP_TO = 1 << 24  # pixels in all frames, up to which none is left out
FEWEST_SAMPLED, SECONDS_APART, LARGEST = 24, 10, 8
SHORTEST_RUN, MOST_RUNS = 256, 32


def opened(path: Path, **options: str) -> Any:
    """Open a video. Tags that are not UTF-8 keep their bytes."""
    options |= ONLY_VIDEO
    try:
        return av.open(f"file:{path}", container_options=options, metadata_errors="surrogateescape")
    except av.FFmpegError as error:
        raise InputError("it is cut short, or is no MP4, MKV, AVI or WebM file") from error


@dataclass(frozen=True)
class Index:
    stream: int
    times: Array  # of each frame, in order, in the stream's own unit
    timed: bool  # whether a decoded frame can be known by its time, and not only by counting
    keys: Array  # the frames at which decoding can start
    sample: tuple[int, ...]  # those to look at first; empty for all
    unread: tuple[str, ...]  # why a part of the file is not
    lossless: bool  # whether its frames are the very samples that were encoded

    @classmethod
    def of(cls, path: Path) -> "Index":
        with opened(path) as file:
            cover = av.stream.Disposition.attached_pic
            streams = [each for each in file.streams.video if not each.disposition & cover]
            if not streams:
                raise NoImage("it has no video stream")
            if (codec := (stream := streams[0]).codec_context) is None:
                raise InputError("there is no decoder for its video")
            check_pixels(codec.height, codec.width)
            times, is_key, sizes, packets = _packets(file, stream)
            # AVI keeps no times of display, so FFmpeg's are a guess where frames are reordered.
            timed = not (file.format.name == "avi" and codec.has_b_frames)
            timed &= len(np.unique(times)) == len(times)
            order = np.argsort(times, kind="stable")
            keys = np.union1d([0], np.flatnonzero(is_key[order] & timed))
            seconds = float((times.max() - times.min()) * stream.time_base)
            whole = len(times) * codec.height * codec.width <= ALL_UP_TO
            sample = () if whole else _sample(keys, sizes[order], seconds)
            unread = ["only its first video stream is read"] * (len(streams) > 1)
            unread += ["it is cut short"] * _is_cut(file, stream, packets, times[order])
            lossless = _is_lossless(codec)
            return cls(stream.index, times[order], timed, keys, sample, tuple(unread), lossless)

    def start_for(self, frame: int) -> int:
        """The last key frame that is not after a frame."""
        return int(self.keys[np.searchsorted(self.keys, frame, "right") - 1])

    def runs(self) -> list[range]:
        """All frames, in runs that each start at a key frame."""
        length = max(len(self.times) // MOST_RUNS, SHORTEST_RUN)
        starts = sorted({*map(self.start_for, range(0, len(self.times), length))})
        return [*itertools.starmap(range, itertools.pairwise([*starts, len(self.times)]))]


def _packets(file: Any, stream: Any) -> tuple[Array, Array, Array, int]:
    """The time, kind and size of those that are shown, and the number of all."""
    rows, count = array("q"), 0
    for packet in filter(lambda packet: packet.size, file.demux(stream)):
        check_frames(count := count + 1)
        if not packet.is_discard:
            time = packet.dts if packet.pts is None else packet.pts
            rows.extend((time or 0, packet.is_keyframe, packet.size))
    if not rows:
        raise InputError("its video stream has no frames")
    times, keys, sizes = np.array(rows).reshape(-1, 3).T
    return times, keys > 0, sizes, count


def _is_lossless(context: Any) -> bool:
    """A codec that has a lossy mode too does not say which it was in. YUV has rounded the RGB."""
    form = context.format
    plain = form is not None and (form.is_rgb or len(form.components) == 1)
    return bool(plain and context.codec.lossless and not context.codec.lossy)


def _is_cut(file: Any, stream: Any, packets: int, times: Array) -> bool:
    """MP4 lists its frames. The others say how long each stream is, or their longest."""
    if "mov" in file.format.name:
        return bool(packets < stream.frames)
    stated = float(stream.frames * stream.time_base)
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        stated = float(np.array([*map(float, clock.groups())]) @ [3600, 60, 1])
    elif not stated and len(file.streams) == 1:
        stated = (file.duration or 0) / av.time_base
    last = times[-1] + 3 * np.diff(times).max(initial=0)  # the last frame lasts a while too
    return len(times) > 1 and float(last * stream.time_base) < 0.98 * stated


def _sample(keys: Array, sizes: Array, seconds: float) -> tuple[int, ...]:
    """Frames from all over, with key frames in their place where those are near.

    The largest packets are added, since a garbled frame packs badly.
    """
    count = max(int(seconds / SECONDS_APART), FEWEST_SAMPLED)
    even = np.linspace(0, len(sizes) - 1, count).round().astype(int)
    earlier = keys[np.searchsorted(keys, even, "right") - 1]
    chosen = np.where(even - earlier <= len(sizes) / count, earlier, even)
    return tuple(np.union1d(chosen, np.argsort(-sizes, kind="stable")[:LARGEST]).tolist())
