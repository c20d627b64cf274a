"""Run the tensor checks on each split of a source, and list what they covered."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ungarble._core import counted
from ungarble.datasets import Source
from ungarble.datasets.samples import Split, list_splits
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.loaders.boxes import find_wrong_boxes
from ungarble.diagnosis.loaders.fixes import holds_tensors
from ungarble.diagnosis.loaders.inference import Scales, infer_scales
from ungarble.diagnosis.loaders.masks import MOST_PAIRS, find_wrong_masks
from ungarble.diagnosis.loaders.observations import Observation
from ungarble.diagnosis.loaders.pictures import Column, Contents, read_contents
from ungarble.diagnosis.loaders.repeats import find_overlap, find_repeats
from ungarble.diagnosis.loaders.splits import compare_splits
from ungarble.diagnosis.loaders.values import find_lost_values, find_wrong_scales

MOST_SAMPLES = 10_000  # of one split


@dataclass
class Examination:
    """The outcome of the tensor checks.

    Attributes:
        forms: A sentence for each split, such as "128 samples of float32 CHW, 0..1."
        checked, unchecked: The subjects that were looked at, and those that could not be.
        auxiliary: The indices of the images that are no pictures, such as masks.
    """

    splits: list[Split]
    candidates: list[Candidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    forms: list[str] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    auxiliary: list[int] = field(default_factory=list)


def examine_tensors(source: Source, reference: Source | None) -> Examination:
    """Run every tensor check on each split of a source, and compare the splits."""
    result = Examination(list_splits(source, MOST_SAMPLES))
    ranked = sorted(result.splits, key=lambda each: not re.search("train", each.name, re.I))
    contents = [own for own in map(read_contents, ranked) if own.columns]
    scales = {column: infer_scales(column.sound) for own in contents for column in own.columns}
    observations = [x for own in contents for x in _examine_split(own, scales)]
    pairs = [(contents[0], other) for other in contents[1:]]
    for first, second in pairs:
        observations += find_overlap(first.columns[0], second.columns[0])
    if contents and (trusted := _read_reference(reference, contents[0])):
        scales[trusted.columns[0]] = infer_scales(trusted.columns[0].sound)
        pairs = [(trusted, other) for other in contents]
    for first, second in pairs:
        both = first.columns[0], second.columns[0]
        if all(each.sound for each in both):
            has_labels = bool(second.masks) or _has_boxes(second)
            own = [scales[each] for each in both]
            observations += compare_splits(*both, own, holds_tensors(second.split), has_labels)
    result.notes += [each for each in observations if isinstance(each, str)]
    result.candidates += [each for each in observations if isinstance(each, Candidate)]
    result.forms += [_describe_form(own, scales[own.columns[0]]) for own in contents]
    for held in contents:
        for sample, keys in itertools.product(held.split.samples, held.masks + held.others):
            result.auxiliary += sample.images.get(keys, ())
    _list_subjects(result, contents, bool(pairs))
    return result


def _examine_split(contents: Contents, scales: dict[Column, Scales]) -> Iterator[Observation]:
    for column in contents.columns:
        yield from (lost := [*find_lost_values(column, scales[column])])
        has_levels = not any(isinstance(x, Candidate) and x.oddity == "bit-depth" for x in lost)
        if scales[column] and has_levels:
            yield from find_wrong_scales(scales[column], holds_tensors(contents.split))
    yield from find_repeats(contents.columns[0])
    yield from find_wrong_boxes(contents.columns[0])
    for keys in contents.masks:
        yield from find_wrong_masks(contents.columns[0], keys)


def _read_reference(reference: Source | None, source: Contents) -> Contents | None:
    """Read a reference, unless it holds files or bytes that a loader has yet to prepare."""
    if not reference or reference.encoded:
        return None
    contents = read_contents(replace(list_splits(reference, MOST_SAMPLES)[0], name="the reference"))
    if not contents.columns:
        return None
    ours, theirs = (each.columns[0].pictures[0].dtype.kind == "f" for each in (source, contents))
    return contents if theirs or not ours else None


def _has_boxes(contents: Contents) -> bool:
    return any(each.boxes is not None for each in contents.split.samples)


def _describe_form(contents: Contents, scales: Scales) -> str:
    split, first = contents.split, contents.columns[0].pictures[0]
    words = [f"{first.dtype} {first.axes.upper()}", *[each.name for each in scales][:1]]
    labels = ["masks"] * bool(contents.masks) + ["boxes"] * _has_boxes(contents)
    words += [f"with {' and '.join(labels)}"] * bool(labels)
    return f"{split.name}: " * bool(split.name) + (
        f"{counted(len(split.samples), 'sample')} of {', '.join(words)}."
    )


def _list_subjects(result: Examination, contents: Sequence[Contents], compared: bool) -> None:
    """Note what was checked and what was not, so that a pass claims no more than it shows."""
    result.checked += ["garbled pictures", "scale", "lost values", "repeats"] * bool(contents)
    most = max((len(each.split.samples) for each in contents), default=0)
    masks = "masks" if most <= MOST_PAIRS else f"the first {MOST_PAIRS} masks"
    for is_done, subject, reason in (
        (any(each.masks for each in contents), masks, "none was found"),
        (any(map(_has_boxes, contents)), "boxes", "none was found"),
        (compared, "the match between splits", "pass a dict of loaders, or one as `reference`"),
    ):
        if is_done:
            result.checked.append(subject)
        else:
            result.unchecked.append(f"{subject} ({reason})")
    others = {"/".join(map(str, keys)) for each in contents for keys in each.others}
    result.unchecked += [f"the values of the member {name}" for name in sorted(others)]
    result.unchecked += [f"the values of samples beyond {MOST_SAMPLES:,}"] * (most >= MOST_SAMPLES)
    result.unchecked.append("class labels")
