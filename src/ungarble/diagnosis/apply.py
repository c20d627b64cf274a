"""`apply`: run one transform over every image of a source, forwards or backwards."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Unpack, overload

import numpy as np
from PIL import Image

from ungarble._core import Array, InputError, PathLike, Progress, Samples, silent
from ungarble._display import Displayed
from ungarble.datasets import (
    Edit,
    Form,
    Hints,
    Images,
    Skipped,
    Source,
    Stored,
    as_given,
    batches,
    open_source,
)
from ungarble.datasets.labels import Annotations
from ungarble.datasets.sequences import check_finished
from ungarble.datasets.writing import Destination
from ungarble.diagnosis.annotations import is_drawable
from ungarble.diagnosis.annotations.following import Follower
from ungarble.diagnosis.options import ApplyOptions
from ungarble.diagnosis.readings.forms import find_form
from ungarble.transforms import NAMED, Negative, Permutation, Raw, Roll, Transform, Turn, steps_of
from ungarble.transforms.moves import moves_pixels
from ungarble.transforms.raw import Undoing
from ungarble.transforms.storage import load_with_notes, read_inline


@dataclass(frozen=True)
class Applied(Displayed):
    """What `apply` wrote.

    Attributes:
        out: The copy.
        changed: The number of images that were transformed.
        inexact: How many of those a lossy format altered further.
        skipped: What was not transformed, and why.
        missing: What could not be read, and so is not in the copy.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> result = ungarble.apply("flip", cifar()[:2], out="flipped.npy")
        >>> result.changed, result.inexact, np.load(result.out).shape
        (2, 0, (2, 32, 32, 3))
    """

    out: Path
    changed: int
    inexact: int
    skipped: tuple[Skipped, ...]
    missing: tuple[Skipped, ...]
    transform: Transform = field(repr=False)
    undone: bool = field(repr=False)
    source: Source = field(repr=False)
    written: Array = field(repr=False)  # the indices of the images that were changed

    def as_json(self) -> dict[str, Any]:
        """Return what `ungarble apply --json` prints."""
        lists = {key: [vars(each) for each in getattr(self, key)] for key in ("skipped", "missing")}
        return {"out": str(self.out), "changed": self.changed, "inexact": self.inexact} | lists


@overload
def apply(
    model: Transform | PathLike,
    images: Images,
    *,
    undo: bool = False,
    out: PathLike,
    **options: Unpack[ApplyOptions],
) -> Applied: ...
@overload
def apply(
    model: Transform | PathLike,
    images: Image.Image,
    *,
    undo: bool = False,
    out: None = None,
    **options: Unpack[ApplyOptions],
) -> Image.Image: ...
@overload
def apply(
    model: Transform | PathLike,
    images: PathLike,
    *,
    undo: bool = False,
    out: None = None,
    **options: Unpack[ApplyOptions],
) -> Array | list[Array | None]: ...
@overload
def apply(
    model: Transform | PathLike,
    images: Samples,
    *,
    undo: Literal[False] = False,
    out: None = None,
    **options: Unpack[ApplyOptions],
) -> Array: ...
@overload
def apply(
    model: Transform | PathLike,
    images: Samples,
    *,
    undo: bool,
    out: None = None,
    **options: Unpack[ApplyOptions],
) -> Array | list[Array]: ...
@overload
def apply(
    model: Transform | PathLike,
    images: Images,
    *,
    undo: bool = False,
    out: PathLike | None = None,
    **options: Unpack[ApplyOptions],
) -> Any: ...
def apply(
    model: Transform | PathLike,
    images: Images,
    *,
    undo: bool = False,
    out: PathLike | None = None,
    shape: str | Sequence[int] | None = None,
    axes: str | None = None,
    annotations: Literal["move", "stay"] | None = None,
    limit: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Any:
    """Do a transform's damage to a copy of every image, or with `undo`, repair it.

    Args:
        model: A transform, the path of a saved one, or the name of a fault, such as "bgr".
        images: A path, an array, or a sequence of images. It is only read.
        undo: Run the transform backwards.
        out: Where to write the copy.
        shape, axes, limit: As for `scan`.
        annotations: Whether files of labels "move" with images that are turned or rolled, or
            "stay".
        overwrite: Replace `out` if it is a file, or an earlier output.
        progress: Called with a step's name, the units done and the units in all.

    Returns:
        With `out`, an `Applied`. Without it, the images, of the kind that they came as. Files, and
        raw buffers that are undone, give a list of arrays.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> np.array_equal(ungarble.apply("bgr", images := cifar()[:2]), images[..., ::-1])
        True
    """
    transform, saved_at = _resolve(model)
    steps = steps_of(transform)
    hints = Hints.parse(shape, axes, undo and isinstance(steps[-1], Raw), None, limit=limit)

    def form(_: str, array: Stored) -> Form:
        table = next((step.places for step in steps if isinstance(step, Permutation)), None)
        if table is not None and len(array.shape) == 2 and not hints.shape:
            return find_form(array, Hints(table.shape, hints.axes))
        return find_form(array, hints)

    source = open_source(images, hints, form)
    check_finished(source, hints)
    change = Undoing(transform) if undo else transform.apply
    edit = Edit(np.zeros(len(source.names), int), [change], spans={0: transform.span})
    if isinstance(transform, Negative) and transform.alpha is None:
        edit = _with_black_ink(edit, source, transform)
    follower = _follow_labels(edit, source, transform, undo, annotations)
    if out is None:
        return as_given(images, follower.make_plan().edit_in_memory(source))
    destination = Destination.checked(Path(out), source, saved_at, overwrite)
    with follower.writing(destination, progress) as (plan, outcome, _):
        written = np.setdiff1d(plan.edit.touched, [*outcome.unwritten]).astype(np.int64)
        if not len(written):
            first = outcome.skipped[0]
            raise InputError(f"no image could be changed ({first.name}: {first.reason})")
    skipped = (*plan.omit_moved(source.others), *outcome.skipped)
    inexact, missing = len(outcome.inexact), tuple(outcome.missing)
    return Applied(
        Path(out), len(written), inexact, skipped, missing, transform, undo, source, written
    )


def _with_black_ink(edit: Edit, source: Source, negative: Negative) -> Edit:
    """Extend a negative to the fourth channel of CMYK images, which is not alpha."""
    labels = edit.labels.copy()
    for batch in batches(source, range(len(labels))):
        labels[batch.indices] = batch.cmyk
    return Edit(labels, [*edit.changes, replace(negative, alpha=False).apply])


def _follow_labels(
    edit: Edit, source: Source, transform: Transform, undo: bool, annotations: str | None
) -> Follower:
    """Decide what becomes of labels. Masks are images, so they change without being asked about."""
    if annotations not in (None, "move", "stay"):
        raise InputError(f"annotations must be 'move' or 'stay', not {annotations!r}")
    if annotations == "stay" or not moves_pixels(transform):
        return Follower(edit, source, None, {}, undo)
    found = Annotations(source, range(len(source.names)), is_mask=None)
    moving = list(found.described if annotations else found.labels)
    if not is_drawable(transform, source, moving):
        moving = []
    if moving and not annotations:
        raise InputError(
            f"{found.labels[moving[0]]} may hold coordinates in {source.names[moving[0]]}, which "
            "this would move: add --annotations move, or --annotations stay"
        )
    if all(isinstance(step, Turn | Roll) for step in steps_of(transform)):
        moving += found.masks  # these can follow exactly, so that is checked
    return Follower(edit, source, found, dict.fromkeys(moving, transform), undo)


def _resolve(model: Transform | PathLike) -> tuple[Transform, list[Path]]:
    if isinstance(model, Transform):
        return model, []
    if not isinstance(model, str | os.PathLike):
        advice = ": pass its `transform`" * hasattr(model, "transform")
        raise InputError(f"a {type(model).__name__} is no transform, path or name{advice}")
    if str(model).startswith('{"'):
        return read_inline(str(model)), []
    if Path(model).is_file():
        transform, notes = load_with_notes(model)
        if not notes.get("fits", True):
            raise InputError(f"{model} cannot be applied: no model fits the pairs that it is from")
        return transform, [Path(model)]
    if str(model) not in NAMED:
        raise InputError(f"{model} is neither a saved transform nor one of {', '.join(NAMED)}")
    return NAMED[str(model)], []
