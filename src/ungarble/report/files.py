"""Pictures of repaired files, with the parts that are made up marked."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import Source, codecs
from ungarble.datasets.codecs.jpeg.coefficients import Coding
from ungarble.datasets.codecs.jpeg.segments import read_header
from ungarble.datasets.files import load_file
from ungarble.diagnosis.faults.files import FileDamage
from ungarble.diagnosis.faults.files.patches import Patch
from ungarble.diagnosis.faults.files.rebuilding import mark_lost
from ungarble.report.pictures import middle, reduced, visible
from ungarble.report.samples import CHEAPEST, DETAIL, SIDES, Budget, Shown
from ungarble.transforms import EXIF_TURNS

LABELS = ("the repair", "in pink, what is made up")
PINK = (255, 0, 160)


def read_repaired_files(
    source: Source, indices: Array, budget: Budget, damage: FileDamage
) -> list[Shown]:
    """Repair as many of these files as may fit. One that has changed since is passed over."""
    shown = []
    for index in indices[: max(budget.left // CHEAPEST, 1)].tolist():
        with suppress(InputError, OSError):
            if (data := load_file(source, index)) and (patch := damage.find_patch(data)):
                shown.append(_show(index, source.names[index], patch, damage.restore(data)))
    return shown


def _show(index: int, name: str, patch: Patch, repaired: bytes) -> Shown:
    (picture,) = codecs.decode(repaired)
    pixels, turn = np.atleast_3d(picture.pixels), EXIF_TURNS[picture.orientation]
    marked = visible(pixels).copy()
    marked[_mark_made_up(patch, repaired, pixels.shape[:2])] = PINK
    views, details = (
        tuple(turn.apply(visible(cut(x, side))[None])[0] for x in (pixels, marked))
        for cut, side in ((reduced, SIDES[0]), (middle, DETAIL))
    )
    stretched = pixels.dtype != np.uint8
    shown = Shown(index, name, views, details, pixels.shape, False, turn.name, stretched)
    return replace(shown, remark=patch.story)


def _mark_made_up(patch: Patch, repaired: bytes, size: tuple[int, ...]) -> Array:
    if not patch.runs:
        rows = np.arange(size[0]) >= round(size[0] * (1 - patch.lost * patch.rebuilds))
        return np.broadcast_to(rows[:, None], size)
    coding = Coding.read(read_header(repaired))
    lost, (tall, wide) = mark_lost(coding, np.array(patch.runs)), coding.unit_size
    return lost.repeat(tall, axis=0).repeat(wide, axis=1)[: size[0], : size[1]]
