"""Keep every scan of a progressive JPEG that is intact, and does not build on a damaged one."""

import itertools
import re

from ungarble.datasets.codecs.jpeg.segments import END, Header
from ungarble.diagnosis.faults.files.patches import Patch, Splice, list_places
from ungarble.diagnosis.faults.files.structure import is_valid

MOST_SCANS = 64
_PART = re.compile(
    rb"\xff\xda\0(?:\x08\x01|\x0a\x02|\x0c\x03|\x0e\x04)|\xff\xc4[\0\x01].[\0-\x13]", re.S
)


def drop_damaged_scans(data: bytes, header: Header) -> Patch | None:
    """Return the patch that leaves out the damaged scans, or None if the first is one."""
    end = data.rfind(END, header.scan.stop) if data.rstrip(b"\0").endswith(END) else len(data)
    starts = [each.start() for each in _PART.finditer(data, header.scan.start, end)]
    kept, dropped = data[: header.scan.start], list[Splice]()
    for start, stop in itertools.pairwise([*starts, end][: 3 * MOST_SCANS]):
        if data[start + 1] != header.scan.marker or is_valid(kept + data[start:stop] + END):
            kept += data[start:stop]
        elif start == header.scan.start:
            return None
        else:
            dropped.append((start, stop, ""))
    ending = [(end, end, END.hex())] if end == len(data) else []
    if not dropped and not ending:
        return None
    fault, story = "truncated", f"the file ends at byte {end:,}, before its last scan does"
    if dropped and dropped[0][1] < len(data):
        places = list_places(f"{start:,}" for start, _, _ in dropped)
        fault, story = "lost-bytes", f"the scans at bytes {places} cannot be used"
    # How much of a file that was cut off is missing is unknown, so all detail counts as unsure.
    lost = 1.0 if ending else 1 - len(kept) / end
    return Patch(fault, story, (*ending, *reversed(dropped)), lost=lost)
