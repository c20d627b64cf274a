"""Which images a page shows, and how large, so that it stays within its size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array, InputError, dimensions
from ungarble.datasets import BufferSource, Source
from ungarble.diagnosis.findings.previews import changed_images
from ungarble.report.page import Picture, Pictures, clipped
from ungarble.report.pictures import EXACT_UP_TO, address, middle, reduced, visible
from ungarble.transforms import EXIF_TURNS

ALL_UP_TO = 48  # images of a group that is shown whole
SAMPLE = 24  # images of a larger one
SIDES = (768, 512, 384, 256, 160, 96)  # pixels; rather than go below these, fewer images are shown
LAST_RESORTS = (64, 40, 24)  # to show even one
SMALL = 100  # pixels a side, up to which pictures are set in a fine grid
DETAIL = 96  # pixels a side of the part that is shown at full size
MARKUP, CHEAPEST = 250, 2500  # bytes around a picture, and of a pair that is worth reading
STRETCHED = (
    "Samples that are not 8-bit are stretched from black to white in each picture, "
    "so a change of their range does not show."
)

Change = Callable[[Array], Array]


@dataclass
class Budget:
    """The bytes that are left for a part of a page."""

    left: int

    def afford(self, size: int) -> bool:
        """Spend so much, if it is there."""
        if size > self.left:
            return False
        self.left -= size
        return True

    def take(self, pictures: Iterable[Picture]) -> list[Picture]:
        """Those that it can pay for."""
        return [each for each in pictures if self.afford(_size(each))]


@dataclass(frozen=True)
class Shown:
    """An image as RGB bytes, of no more than the largest side: before a change, and after it."""

    index: int
    name: str
    views: tuple[Array, ...]  # only one if there is no change, or no picture before it
    details: tuple[Array, ...]  # their middles, at full size
    shape: tuple[int, ...]  # of the last, as it really is
    reshaped: bool  # whether the change gives another shape or type
    turn: str
    stretched: bool  # whether any view is of samples that are not 8-bit
    remark: str = ""

    def picture(self, side: int) -> Picture:
        images = [address(view, side) for view in self.views]
        return Picture(self.name, images, self.turn, self.remark)


def spread(indices: Array, count: int) -> Array:
    """So many at even steps, from the first to the last."""
    return indices[np.linspace(0, len(indices) - 1, min(count, len(indices))).round().astype(int)]


def shown_of(count: int) -> int:
    """How many of so many images are shown, if there is room."""
    return count if count <= ALL_UP_TO else SAMPLE


def least_certain_first(indices: Array, scores: Array) -> tuple[Array, str]:
    """All of a few images or a sample of many, given their scores; and words for that order."""
    ranked = indices[np.argsort(scores, kind="stable")]
    if not np.ptp(scores):
        order = "from first to last, since the scan is no surer of one than of another"
        return spread(ranked, shown_of(len(ranked))), order
    if len(ranked) <= ALL_UP_TO:
        return ranked, "the least certain first"
    some = np.r_[ranked[: SAMPLE // 2], spread(ranked[SAMPLE // 2 :], SAMPLE // 2)]
    return some, "the least certain first, and then by even steps to the most certain"


def read_shown(
    source: Source, indices: Array, budget: Budget, change: Change | None = None, span: int = 1
) -> list[Shown]:
    """As many of these images as may fit, in their order. One that is gone is passed over."""
    wanted, found = indices[: max(budget.left // CHEAPEST, 1)].tolist(), dict[int, Shown]()
    first = change is None or isinstance(source, BufferSource)
    with suppress(InputError, OSError):  # the source has changed since the scan
        for index, *pair, tag in changed_images(change or np.asarray, span, source, wanted):
            turn = EXIF_TURNS[tag]
            views, details = (
                tuple(turn.apply(visible(cut(x, side))[None])[0] for x in pair[first:])
                for cut, side in ((reduced, SIDES[0]), (middle, DETAIL))
            )
            reshaped = len({(x.shape, x.dtype) for x in pair}) > 1
            name, shape = source.names[index], pair[1].shape
            stretched = any(x.dtype != np.uint8 for x in pair[first:])
            found[index] = Shown(index, name, views, details, shape, reshaped, turn.name, stretched)
    return [found[index] for index in wanted if index in found]


def gallery(empty: Pictures, shown: Sequence[Shown], budget: Budget) -> Iterator[Pictures]:
    """Fill a block with as many as fit. If they are reduced, a detail at full size follows."""
    largest = max(shown, key=_pixels)
    side = _fitting_side(largest, len(shown), budget.left)
    size = "large" if len(shown) > 3 else "huge"
    size = "small" if min(side, max(largest.shape[:2])) <= SMALL else size
    items = budget.take(each.picture(side) for each in shown)
    if any(each.stretched for each in shown):
        empty = replace(empty, note=f"{empty.note} {STRETCHED}")
    if max(largest.shape[:2]) <= side:
        lossy = " The page's copies are compressed with loss." * (_pixels(largest) > EXACT_UP_TO)
        yield replace(empty, items=items, size=size, note=f"{empty.note}{lossy}".strip())
        return
    note = f"Images of up to {dimensions(largest.shape[:2])} are reduced to {side} pixels a side."
    yield replace(empty, items=items, size=size, note=f"{empty.note} {note}".strip())
    detail = replace(largest, views=largest.details).picture(DETAIL)
    if budget.take([detail]):
        title = "The middle of one, pixel for pixel"
        yield replace(empty, title=title, items=[detail], size="large", note="")


def _fitting_side(image: Shown, count: int, room: int) -> int:
    """The largest side at which `count` such images fit, with some room to spare."""
    tries = [*((side, count + 1) for side in SIDES), *((s, 1) for s in (SIDES[-1], *LAST_RESORTS))]
    sizes: dict[int, int] = {}
    for side, needed in tries:
        if (real := min(side, max(image.shape[:2]))) not in sizes:
            sizes[real] = _size(image.picture(side))
        if 1.2 * needed * sizes[real] <= room:
            break
    return side


def _pixels(image: Shown) -> int:
    return image.shape[0] * image.shape[1]


def _size(picture: Picture) -> int:
    escaped = 5 * len(clipped(picture.caption))  # at the worst
    return MARKUP + escaped + sum(map(len, picture.images))
