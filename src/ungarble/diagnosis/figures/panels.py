"""Find the pictures in a figure or a window."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.diagnosis.evidence.margins import ground_colours, off_ground
from ungarble.diagnosis.figures.grids import on_its_grid
from ungarble.transforms.figure import Figure, nearest_levels

SMALLEST_SIDE, LEAST_SHARE = 64, 0.01  # of a picture: in pixels, and of the figure's area
MOST_PANELS = 16
FILLED = 0.35  # of a frame that holds a picture. A chart is mostly ground
DARK, THICKEST_FRAME = 70, 5
LEAST_MARKS = 30  # pixels of ticks and text
COLOUR_MAPS = ("gray", "viridis", "magma", "inferno", "plasma", "cividis", "jet", "turbo", "hot")
ON_MAP = 6.0  # levels by which most colours may lie off a colour map

Box = tuple[int, int, int, int]


def find_panels(image: Array) -> list[Figure]:
    """A picture that was only padded is none: it needs ticks or text beside it, or enlarging."""
    marks = off_ground(image)
    boxes = list(_rectangles(marks))[:MOST_PANELS]
    inside = sum(marks[top:bottom, left:right].sum() for top, left, bottom, right in boxes)
    labelled, panels = marks.sum() - inside > LEAST_MARKS, []
    for box in boxes:
        top, left, bottom, right = box
        part = image[top:bottom, left:right, :3]
        frame = _frame(part) or _frame(~part) * bool(ground_colours(image).min() < DARK)
        panel = on_its_grid(image, box, frame)
        if (labelled and frame) or panel.enlarged:
            panels.append(replace(panel, colour_map=_colour_map(panel.undo(image[None])[0])))
    return panels


def _rectangles(marks: Array) -> Iterator[Box]:
    """The parts of a mask that are rectangles, but for ticks."""
    labels, _ = ndimage.label(marks)
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        height, width = rows.stop - rows.start, columns.stop - columns.start
        if min(height, width) < SMALLEST_SIDE or height * width < LEAST_SHARE * marks.size:
            continue
        part = labels[rows, columns] == label
        ends = ((part, 0), (part, 1), (part[::-1], 0), (part[:, ::-1], 1))
        top, left, below, beside = (int(np.median(each.argmax(axis))) for each, axis in ends)
        part = part[top : height - below, left : width - beside]
        if min(part.shape) < SMALLEST_SIDE:
            continue
        box = (rows.start + top, columns.start + left, rows.stop - below, columns.stop - beside)
        whole = min(edge.mean() for edge in _edges(part, 0)) > 0.7
        if whole and marks[box[0] : box[2], box[1] : box[3]].mean() > FILLED:
            yield box


def _edges(part: Array, depth: int) -> list[Array]:
    return [part[depth], part[-1 - depth], part[:, depth], part[:, -1 - depth]]


def _frame(part: Array) -> int:
    """The thickness of a dark line round it. A faint one may lie outside that."""
    depths = range(THICKEST_FRAME + 1)
    dark = [np.quantile(np.concatenate(_edges(part, k)), 0.97) < DARK for k in depths]
    if not any(dark[:2]):
        return 0
    return next((k for k in depths[dark.index(True) :] if not dark[k]), 1)


def _colour_map(picture: Array) -> str:
    some = picture.reshape(-1, 3)[:: picture[..., 0].size // 500 + 1]
    misfits = [np.quantile(nearest_levels(name, some)[0], 0.9) for name in COLOUR_MAPS]
    least = (ON_MAP / 3, *[ON_MAP] * len(COLOUR_MAPS))  # a photograph may be nearly grey
    fitting = [
        (misfit, name)
        for misfit, name, most in zip(misfits, COLOUR_MAPS, least, strict=False)
        if misfit < most
    ]
    return min(fitting, default=(0, ""))[1]
