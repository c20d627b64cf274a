"""Boxes that lie outside their image, or follow another convention than the rest."""

from collections.abc import Callable, Iterator

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.loaders.observations import Observation, propose
from ungarble.diagnosis.loaders.pictures import Column, Picture

CORNERS: dict[str, Callable[[Array, Array], tuple[Array, Array]]] = {
    "x0, y0, x1, y1": lambda first, second: (first, second),
    "x, y, width, height": lambda first, second: (first, first + second),
    "centre x, centre y, width, height": lambda middle, size: (
        middle - size / 2,
        middle + size / 2,
    ),
    "y0, x0, y1, x1": lambda first, second: (first[:, ::-1], second[:, ::-1]),
}
CONVENTIONS = [(order, unit) for unit in ("pixels", "shares of the image") for order in CORNERS]
OVERHANG = 0.02  # of a side, which rounding and loose labels explain
FEWEST = 2  # samples. One alone is a slip of the labels, and no bug of the loader


def find_wrong_boxes(column: Column) -> Iterator[Observation]:
    """Find the convention that most samples' boxes fit, and propose those that do not."""
    labelled = {x: own for x in column.pictures if len(own := _drop_padding(x.sample.boxes))}
    if not labelled:
        return
    shares = np.array([_measure_fits(each, own) for each, own in labelled.items()])
    fits, pictures = shares == 1, np.array([*labelled])
    usual = int((fits + shares / 10).mean(axis=0).argmax())
    is_wrong, words = ~fits[:, usual], "{} in {}".format(*CONVENTIONS[usual])
    other = int(fits[is_wrong].sum(axis=0).argmax())
    if is_wrong.sum() < FEWEST:
        yield from (f"A box of {each.sample.name} lies outside it." for each in pictures[is_wrong])
    elif fits[is_wrong, other].mean() > 0.9:
        remark = "their boxes fit {} in {}".format(*CONVENTIONS[other])
        yield propose([*pictures[is_wrong]], "box-convention", f"{remark}, and the rest {words}")
    else:
        reading = f"read as {words}" if is_wrong.mean() < 0.5 else "in any usual convention"
        remark = f"{reading}, some of their boxes are inside out or leave the image"
        advice = "resize, crop and flip the boxes with the image, and then clip them"
        yield propose([*pictures[is_wrong]], "box-outside", f"{remark}: {advice}")


def _drop_padding(boxes: Array | None) -> Array:
    """Drop the rows of one value, with which a batch is filled up."""
    boxes = np.zeros((0, 4)) if boxes is None else boxes.astype(float)
    return boxes[(boxes != boxes[:, :1]).any(axis=1)]


def _measure_fits(picture: Picture, boxes: Array) -> list[float]:
    """Return the share of the boxes that are valid under each convention."""
    shares, is_small = [], np.abs(boxes).max() < 2
    for order, unit in CONVENTIONS:
        size = np.array(picture.shape[1::-1]) if unit == "pixels" else 1
        start, stop = (each / size for each in CORNERS[order](boxes[:, :2], boxes[:, 2:]))
        is_valid = ((start > -OVERHANG) & (start <= stop) & (stop < 1 + OVERHANG)).all(axis=1)
        shares.append(float(is_valid.mean()) * (is_small != (unit == "pixels")))
    return shares
