"""Compare a changed video with its original, and refuse every difference that is not intended.

docs/media.md lists the intended ones.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import Array
from ungarble.datasets.containers.video.frames import (
    decoded,
    find_field_order,
    list_user_data,
    samples_of,
)
from ungarble.datasets.containers.video.index import Index, opened
from ungarble.datasets.containers.video.probing import probe
from ungarble.datasets.source import UNTOUCHED, CannotKeep, Edit

TOLERANCE = 1.001e-3  # seconds: Matroska is written with times in milliseconds
LAST_PACKET = 0.1  # seconds: writers differ on how long the last packet of a stream lasts
FIELD_ORDER = "the field order of its video"
MOST_NAMED = 3
# Side data on how a frame was encoded, or that is compared in another form.
ENCODING_DATA = ("SEI_UNREGISTERED", "PANSCAN", "GOP_TIMECODE")
SIDE_DATA_NAMES = {
    "A53_CC": "closed captions",
    "DOVI_RPU_BUFFER": "Dolby Vision metadata",
    "DOVI_METADATA": "Dolby Vision metadata",
    "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
}


def check_copy(source: Path, index: Index, target: Path, edit: Edit) -> set[int]:
    """Raise `CannotKeep` if the copy loses anything. Return the frames that may be inexact."""
    if len((written := Index.of(target)).times) != len(index.times):
        count = len(written.times)
        raise CannotKeep(f"only {count:,} of its {len(index.times):,} frames would be kept")
    old, new = probe(source, index.stream), probe(target, written.stream)
    if FIELD_ORDER not in old.facts:  # some codecs state it for each frame, which is compared below
        new.facts.pop(FIELD_ORDER, None)
    lost = [*_find_differences(old.facts, new.facts)]
    lost += [name for name, times in old.times.items() if not _agree(times, new.times.get(name))]
    seconds = _read_seconds(source, index)
    if index.timed and not _agree(seconds, _read_seconds(target, written)):
        lost.append("the times of its frames")
    slack = max(LAST_PACKET, np.diff(seconds).max(initial=0))
    lost += [name for name, s in old.lengths.items() if abs(new.lengths.get(name, 0) - s) > slack]
    _refuse(lost)

    inexact, every, count = set(), range(len(index.times)), 0
    pairs = zip(decoded(source, index, every), decoded(target, written, every), strict=False)
    for (number, given), (_, made) in pairs:
        count += 1
        _refuse([*_find_differences(_describe_frame(given), _describe_frame(made))])
        if number == 0 and given.metadata.get("timecode", "").strip("0:;"):
            _refuse(["the timecode of its frames"] * (given.metadata != made.metadata))
        if given.key_frame and not made.key_frame:
            _refuse(["its key frames"])
        if (given.width, given.height) != (made.width, made.height):
            _refuse([name for name in old.facts if "cropping" in name.lower()])
        if edit.labels[number] == UNTOUCHED:
            if not np.array_equal(samples_of(given), samples_of(made)):
                raise CannotKeep("its clean frames would not stay the same")
        elif not index.lossless or not np.array_equal(
            edit.of_one(number)(samples_of(given)), samples_of(made)
        ):
            inexact.add(number)
    if count != len(every):
        raise CannotKeep("some of its frames cannot be decoded")
    return inexact


def _refuse(lost: list[str]) -> None:
    if lost:
        more = f", and {len(lost) - MOST_NAMED} more" if len(lost) > MOST_NAMED else ""
        raise CannotKeep(f"encoding it again would not keep {', '.join(lost[:MOST_NAMED])}{more}")


def _find_differences(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    return (name for name in {**old, **new} if old.get(name) != new.get(name))


def _agree(old: Array, new: Array | None) -> bool:
    return new is not None and len(old) == len(new) and np.allclose(old, new, 0, TOLERANCE)


def _read_seconds(path: Path, index: Index) -> Array:
    with opened(path) as file:
        times = index.times - index.times[0] * (file.format.name == "avi")  # which has no start
        return times * float(file.streams[index.stream].time_base)


def _describe_frame(frame: Any) -> dict[str, object]:
    facts = {
        "the pixel format of its frames": frame.format.name.replace("yuvj", "yuv"),  # j: full range
        "the interlacing of its frames": find_field_order(frame),
        "the user data of its frames": list_user_data(frame),
    }
    for kind, data in frame.side_data.items():
        if kind.name not in ENCODING_DATA:
            name = SIDE_DATA_NAMES.get(kind.name, kind.name.lower().replace("_", " "))
            facts[f"the {name} of its frames"] = bytes(data)
    return facts
