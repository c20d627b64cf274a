"""Decode chosen frames of a video, and turn them into samples and back."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import Array
from ungarble.datasets.containers.video.index import Index, opened
from ungarble.datasets.containers.video.index import av as av
from ungarble.datasets.limits import check_pixels
from ungarble.datasets.source import CannotKeep

PLAIN = {1: ("gray", "gray16le"), 3: ("rgb24", "rgb48le"), 4: ("rgba", "rgba64le")}
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own ignore the alpha plane
# An encoder's note on its settings is a UUID and its name, or for Apple's, this UUID.
ENCODER_NOTE = re.compile(
    rb".{16}(x264|x265|Lavc)|" + re.escape(bytes.fromhex("47564adc5c4c433f94efc5113cd143a8")),
    re.DOTALL,
)


def open_decoder(stream: Any) -> Any:
    """Return a decoder that gives all of a stream's planes."""
    given = stream.codec_context
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    if tags.get("alpha_mode", "0") == "0" or given.name not in ALPHA_DECODERS:
        return given
    decoder = av.CodecContext.create(ALPHA_DECODERS[given.name], "r")
    for name in ("colorspace", "color_range", "color_primaries", "color_trc"):
        setattr(decoder, name, getattr(given, name))
    return decoder


def decoded(path: Path, index: Index, wanted: Sequence[int]) -> Iterator[tuple[int, Any]]:
    """Those of some frames, which are in order, that can be decoded, each with its number."""
    with opened(path) as file:
        stream, number, frame = file.streams[index.stream], -1, None
        decoder = open_decoder(stream)
        frames = _numbered(file.demux(stream), decoder, index)
        for target in wanted:
            if (start := index.start_for(target)) > number + 1:
                file.seek(int(index.times[start]), stream=stream)
                decoder.flush_buffers()
                frames = _numbered(file.demux(stream), decoder, index)
            while number < target:
                number, frame = next(frames, (len(index.times), None))
            if number == target:
                yield number, frame


def _numbered(packets: Iterable[Any], decoder: Any, index: Index) -> Iterator[tuple[int, Any]]:
    """A broken packet costs its own frames, if the others can be known by their times."""
    count = 0
    for packet in packets:
        with suppress(*[av.InvalidDataError] * index.timed):
            for frame in decoder.decode(packet):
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


def with_samples(old: Any, samples: Array) -> Any:
    """Return a frame of new samples, with the format, flags and side data of an old one.

    The old frame may be overwritten.
    """
    height, width, channels = np.atleast_3d(samples).shape
    if samples.dtype.char not in "BH" or channels not in PLAIN:
        raise CannotKeep(f"a frame cannot hold {channels} channels of {samples.dtype}")
    if old.format.has_palette:
        raise CannotKeep("its frames have a palette, which is not written")
    if (plain := PLAIN[channels][samples.dtype.char == "H"]) != _plain_format(old):
        raise CannotKeep("the channels of its frames or their depth would change")
    samples = samples.copy()  # they may be a view of the old frame
    # PyAV cannot set a frame's flags or side data, but a conversion passes them on.
    frame = old.reformat(width, height, plain)
    frame.make_writable()
    frame.to_ndarray()[...] = samples
    return frame.reformat(format=old.format, dst_color_range=old.color_range)


def find_field_order(frame: Any) -> str:
    """Return "progressive", "tff" or "bff". Only a filter can read which field comes first."""
    if not frame.interlaced_frame:
        return "progressive"
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1)),
        graph.add("select", "eq(interlace_type,BOTTOMFIRST)"),
        graph.add("buffersink"),
    ).configure()
    graph.push(frame)
    try:
        graph.pull()
    except av.BlockingIOError:
        return "tff"
    return "bff"


def list_user_data(frame: Any) -> list[bytes]:
    """List the messages that a camera put in a frame, without an encoder's note on its settings."""
    messages = [bytes(each) for each in frame.side_data[:] if each.type.name == "SEI_UNREGISTERED"]
    return [each for each in messages if not ENCODER_NOTE.match(each)]
