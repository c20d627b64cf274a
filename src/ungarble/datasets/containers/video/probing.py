"""Describe a video's container and streams as ffprobe does, through PyAV."""

import hashlib
import re
import threading
from array import array
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import Array
from ungarble.datasets.containers.video.index import av, opened

COLOURS = {
    "colorspace": "colour matrix",
    "color_primaries": "colour primaries",
    "color_trc": "transfer function",
}
# Tags that describe the program that wrote a file, and mkvmerge's counts of the encoded video.
WRITER_TAGS = re.compile("encoder|software|duration|minor_version|compatible_brands", re.IGNORECASE)
STATISTICS = re.compile(r"(BPS|NUMBER_OF_BYTES|_STATISTICS_\w+)(-\w+)?")
PROGRESSIVE, FULL_RANGE = 1, 2  # in FFmpeg's enumerations, where 0 is "not stated"
_LOGGING = threading.Lock()


@dataclass(frozen=True)
class Probe:
    """What must stay the same when a video is encoded again.

    The keys are phrases that a message can use, such as "the tag title of stream 1".
    """

    facts: dict[str, object]
    times: dict[str, Array]  # in seconds
    lengths: dict[str, float]  # in seconds, where they are stated


def dump_streams(file: Any) -> list[str]:
    """Return FFmpeg's text on each stream, the only place where PyAV shows its side data."""
    with _LOGGING:
        level = av.logging.get_level()
        av.logging.set_level(av.logging.VERBOSE)
        av.logging.set_libav_level(av.logging.VERBOSE)
        try:
            text = file.dumps_format()
        finally:
            av.logging.set_libav_level(av.logging.INFO)  # FFmpeg's default, which PyAV leaves
            av.logging.set_level(level)
    return re.split(r"^  Stream #0:", text, flags=re.MULTILINE)[1:]


def find_chroma_location(dump: str) -> str | None:
    """Return where the chroma samples lie among the others, if the stream states it."""
    found = re.search(r"[( ](left|center|topleft|top|bottomleft|bottom)\)", dump.partition("\n")[0])
    return found[1] if found else None


def _describe_video(stream: Any, dump: str) -> dict[str, object]:
    """Describe how frames are shown. What is not stated counts as what players then assume."""
    context = stream.codec_context
    facts = {name: getattr(context, field) for field, name in COLOURS.items()}
    facts["aspect ratio"] = stream.sample_aspect_ratio or 1
    if context.field_order > PROGRESSIVE:
        facts["field order"] = context.field_order
    if context.format.is_rgb:
        del facts["colour matrix"]
    else:
        facts["colour range"] = context.color_range == FULL_RANGE
    if context.format.chroma_width(16) < 16:
        facts["chroma location"] = find_chroma_location(dump) or "left"
    return facts


def _describe_copied(stream: Any) -> dict[str, object]:
    """Describe a stream whose packets are copied."""
    if stream.type == "attachment":
        return {"contents": stream.data}
    if (context := stream.codec_context) is None:
        return {}
    facts = {"codec": (context.name, context.codec_tag, context.extradata)}
    if stream.type == "audio":
        return {**facts, "sample rate": context.sample_rate, "channels": context.layout.name}
    return {**facts}


def _describe_tags(metadata: dict[str, str]) -> dict[str, object]:
    return {
        f"tag {key.lower()}": value  # Matroska's are written in capitals
        for key, value in metadata.items()
        if not WRITER_TAGS.fullmatch(key)
    }


def _describe_stream(stream: Any, dump: str, encoded: bool) -> dict[str, object]:
    tags = {k: v for k, v in stream.metadata.items() if not (encoded and STATISTICS.fullmatch(k))}
    facts = {"type": stream.type, "disposition": stream.disposition, **_describe_tags(tags)}
    for line in dump.partition("\n    Side data:\n")[2].splitlines():
        name, _, value = line.strip().partition(":")
        if not (encoded and name.lower().startswith("cpb")):  # the encoder's bit rates
            facts[f"side data '{name}'"] = value
    return facts | (_describe_video(stream, dump) if encoded else _describe_copied(stream))


def probe(path: Path, video: int) -> Probe:
    """Describe a file, but for the frames and the codec of its stream number `video`."""
    with opened(path, export_all="1", export_xmp="1") as file:
        facts = {f"its {name}": value for name, value in _describe_tags(file.metadata).items()}
        facts["its number of streams"] = len(file.streams)
        facts["its chapters"] = [chapter["metadata"] for chapter in file.chapters()]
        spans = [c[end] * c["time_base"] for c in file.chapters() for end in ("start", "end")]
        times = {"the times of its chapters": np.array(spans, float)}
        names = [f"its {stream.type} (stream {stream.index})" for stream in file.streams]
        names[video] = "its video"
        for stream, dump, name in zip(file.streams, dump_streams(file), names, strict=True):
            described = _describe_stream(stream, dump, stream.index == video)
            facts |= {f"the {key} of {name}": value for key, value in described.items()}
        digests = {name: hashlib.sha256() for name in names}
        moments = {name: array("d") for name in names}
        for packet in file.demux():
            if packet.size and packet.stream.index != video:
                digests[name := names[packet.stream.index]].update(packet)
                for side in packet.iter_sidedata():
                    digests[name].update(side)
                if packet.pts is not None:
                    moments[name].append(packet.pts * packet.time_base)
        facts |= {f"the packets of {name}": digest.digest() for name, digest in digests.items()}
        times |= {f"the times of {name}": np.array(own) for name, own in moments.items()}
        lengths = {"its length": file.duration / av.time_base} if file.duration else {}
        for stream, name in zip(file.streams, names, strict=True):
            if stream.type in ("audio", "video") and stream.duration:
                lengths[f"the length of {name}"] = float(stream.duration * stream.time_base)
        return Probe(facts, times, lengths)
