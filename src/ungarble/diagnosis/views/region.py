"""The part of an image that a fault struck: inside a border, or on one side of a seam."""

from collections.abc import Iterator

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.damage_map import locate_damage, map_damage
from ungarble.diagnosis.evidence.detector import detect
from ungarble.diagnosis.views._seams import SEAM, measure_seams, measure_steps
from ungarble.transforms import Region

Span = tuple[int, int]

SMALLEST_SIDE = 24  # pixels of a region; a fault in less is too easily chance
CHANGE = 0.5  # log ratio between the typical steps on two sides of a line
SEAMS = 2  # along each axis: the region's own border, and one that its fault has left
FEWEST_TILES, SMALLEST_TILE = 3, 8
HARM = 1.0  # the sum over rows of the log ratio by which a repair changes their steps
NEAR_LINES = np.arange(-1, 4)  # rows from the turn of that sum, at which a region may start or stop
REACH = 0.09  # of a side, by which the map may be off: about two of its cells
VARIED = 0.5  # of the pixels round a letterboxed picture differ from the next


def find_views(image: Array) -> list[Region]:
    """Return the regions that a plain border, a grid of seams, the map or one seam marks out."""
    height, width = size = image.shape[:2]
    if min(size) < 2 * SMALLEST_SIDE:
        return []
    down, across = (measure_steps(each) for each in (image, image.swapaxes(0, 1)))
    boxes = [
        (_trim_border(image), _trim_border(image.swapaxes(0, 1))),
        (_fit_whole_tiles(down), _fit_whole_tiles(across)),
        *_follow_map(image),
        *((rows, (0, width)) for rows in _split(down)),
        *(((0, height), columns) for columns in _split(across)),
    ]
    return [
        Region((height, width), rows, columns)
        for rows, columns in dict.fromkeys(boxes)
        if (rows, columns) != ((0, height), (0, width))
        and min(rows[1] - rows[0], columns[1] - columns[0]) >= SMALLEST_SIDE
    ]


def find_evident_views(images: Array) -> dict[Region, Array]:
    """Return the rows of the letterboxed pictures, by the inside of their border.

    A plain border makes any picture look clean to the detector. A drawing on a plain ground is not
    letterboxed: the sides of its box are mostly plain too.
    """
    height, width = size = images.shape[1:3]
    if min(size) < 2 * SMALLEST_SIDE:
        return {}
    top, left = ((x == x[:, :1]).all(axis=(1, 2)) for x in (images[:, 0], images[:, :, 0]))
    found: dict[Region, list[int]] = {}
    for row in np.flatnonzero(top | left).tolist():
        image = images[row]
        region = Region((height, width), _trim_border(image), _trim_border(image.swapaxes(0, 1)))
        (inside,) = region.present(image[None])
        if min(inside.shape[:2]) >= SMALLEST_SIDE:
            outline = np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]])
            if (outline[1:] != outline[:-1]).any(axis=1).mean() > VARIED:
                found.setdefault(region, []).append(row)
    return {region: np.array(rows) for region, rows in found.items()}


def find_padded_view(image: Array) -> Region | None:
    """Return the inside of a letterbox, if its bars are black or white."""
    if image.dtype.kind != "u" or {*image[0, 0, :3]} not in ({0}, {np.iinfo(image.dtype).max}):
        return None
    region = next(iter(find_evident_views(image[None])), None)
    return region if region and region.rows[0] + region.columns[0] else None


def find_narrower_views(image: Array, repaired: Array) -> list[Region]:
    """Return the rows above or below a line, if a repair of all rows makes only those smoother.

    A fault's own seams can hide the line at which it starts, but its repair harms the other side.
    """
    height, width = size = image.shape[:2]
    if repaired.shape != image.shape or min(size) < 2 * SMALLEST_SIDE:
        return []
    gained = np.cumsum(measure_steps(image) - measure_steps(repaired))
    spans = []
    if gained.min() < -HARM and gained[-1] - gained.min() > HARM:
        spans += [(line, height) for line in gained.argmin() + NEAR_LINES]
    if gained.max() > HARM and gained.max() - gained[-1] > HARM:
        spans += [(0, line) for line in gained.argmax() + NEAR_LINES]
    return [
        Region((height, width), (int(start), int(stop)), (0, width))
        for start, stop in spans
        if 0 <= start <= stop - SMALLEST_SIDE and stop <= height and stop - start < height
    ]


def _follow_map(image: Array) -> Iterator[tuple[Span, Span]]:
    """Yield the rectangle in which the map sees damage, with its sides moved onto seams."""
    seen = map_damage(image[None], detect(image[None]))
    if seen.log_odds[0] > 0:
        top, left, bottom, right = locate_damage(seen.cells[0], image.shape)
        rows = _snap(image[:, left:right], (top, bottom))
        yield rows, _snap(image[slice(*rows)].swapaxes(0, 1), (left, right))


def _snap(strip: Array, rows: Span) -> Span:
    """Move each end of some rows to where the steps rise most, or to the edge if that is near."""
    height, steps = len(strip), measure_steps(strip)
    reach, starts = int(REACH * height), []
    for start, inwards in ((rows[0], steps), (height - rows[1], steps[::-1])):
        lines = np.arange(max(start - reach, 3), min(start + reach, height - 1) + 1)
        rises = inwards[lines - 1] - np.maximum(inwards[lines - 2], inwards[lines - 3])
        starts.append(0 if start < reach and rises.max() < SEAM else int(lines[rises.argmax()]))
    return starts[0], max(height - starts[1], starts[0] + 2)


def _trim_border(image: Array) -> Span:
    """Return the rows that lie between those of one plain colour at either end."""
    start, stop = 0, len(image)
    while start < stop and (image[start] == image[0, 0]).all():
        start += 1
    while start < stop and (image[stop - 1] == image[-1, 0]).all():
        stop -= 1
    return start, stop


def _fit_whole_tiles(steps: Array) -> Span:
    """Return the rows that evenly spaced seams divide into whole tiles, or else all rows."""
    seams, height = measure_seams(steps), len(steps) + 1
    sides = range(SMALLEST_TILE, height // FEWEST_TILES + 1)
    combs = {side: seams[side - 1 :: side] for side in sides}
    side = max(sides, key=lambda side: combs[side].sum() / np.sqrt(len(combs[side])))
    return 0, height - height % side if np.median(combs[side]) > SEAM / 2 else height


def _split(steps: Array) -> Iterator[Span]:
    """Yield the rows on each side of the sharpest seams, and of the clearest change of texture."""
    height, seams = len(steps) + 1, measure_seams(steps)
    inner = np.arange(SMALLEST_SIDE // 2, height - SMALLEST_SIDE // 2)  # rows that may start a part
    sharpest = inner[np.argsort(-seams[inner - 1], kind="stable")[:SEAMS]]
    lines = [line for line in sharpest if seams[line - 1] > SEAM]
    # This is the CUSUM estimate of a change in the mean.
    drift = np.cumsum(steps - steps.mean())[inner - 1]
    line = inner[np.abs(drift / np.sqrt(inner * (height - inner))).argmax()]
    if abs(change := steps[line:].mean() - steps[:line].mean()) > CHANGE:
        lines.append(line + 1 if change > 0 else line)  # the step across the line is a rough one
    for line in map(int, lines):
        yield from ((line, height), (0, line))
