"""Decode chosen frames of a video, and turn them into samples and back."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import Array
from ungarble.datasets.containers.video.index import Index, opened
from ungarble.datasets.containers.video.index import av as av
from ungarble.datasets.limits import check_pixels
from ungarble.datasets.source import CannotKeep

PLAIN = {1: ("gray", "gray16le"), 3: ("rgb24", "rgb48le"), 4: ("rgba", "rgba64le")}


def decoded(path: Path, index: Index, wanted: Sequence[int]) -> Iterator[tuple[int, Any]]:
    """Those of some frames, which are in order, that can be decoded, each with its number."""
    with opened(path) as file:
        stream, number, frame = file.streams[index.stream], -1, None
        frames = _numbered(file.demux(stream), index)
        for target in wanted:
            if (start := index.start_for(target)) > number + 1:
                file.seek(int(index.times[start]), stream=stream)
                frames = _numbered(file.demux(stream), index)
            while number < target:
                number, frame = next(frames, (len(index.times), None))
            if number == target:
                yield number, frame


def _numbered(packets: Iterable[Any], index: Index) -> Iterator[tuple[int, Any]]:
    """A broken packet costs its own frames, if the others can be known by their times."""
    count = 0
    for packet in packets:
        with suppress(*[av.InvalidDataError] * index.timed):
            for frame in packet.decode():
                yield number_of(frame, count, index), frame
                count += 1


def number_of(frame: Any, count: int, index: Index) -> int:
    """That of a frame which the decoder gave after `count` others."""
    return int(np.searchsorted(index.times, frame.pts or 0)) if index.timed else count


def _plain_format(frame: Any) -> str:
    parts = frame.format.components
    channels = 3 if frame.format.has_palette else {1: 1, 3: 3}.get(len(parts), 4)
    return PLAIN[channels][parts[0].bits > 8]


def samples_of(frame: Any) -> Array:
    """Grey, RGB or RGBA, of 8 or 16 bits."""
    check_pixels(frame.height, frame.width)
    return frame.to_ndarray(format=_plain_format(frame))


def like(old: Any, samples: Array) -> Any:
    """A frame of new samples, with the pixel format, matrix and range of an old one."""
    channels, deep = np.atleast_3d(samples).shape[2], samples.dtype == np.uint16
    if samples.dtype.char not in "BH" or channels not in PLAIN:
        raise CannotKeep(f"a frame cannot hold {channels} channels of {samples.dtype}")
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(samples), PLAIN[channels][deep])
    frame.colorspace = old.colorspace
    return frame.reformat(format=old.format, dst_color_range=old.color_range)
