"""`diff`: the stages in which two pipelines differ, and how much each difference matters."""

import difflib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ungarble._core import Array, InputError, PathLike, Progress, dimensions, silent
from ungarble._display import Displayed
from ungarble.datasets import Images
from ungarble.datasets.collections import collect
from ungarble.devices.device import Device, load_device
from ungarble.devices.fitting import fit_function
from ungarble.devices.functions import Caller, Function, Input, list_inputs
from ungarble.devices.search.verdict import ROUNDING
from ungarble.transforms import Mismatch, Pipeline
from ungarble.transforms.pipelines import Arrange, Cast, Normalise, Scale, Stage, Stages, Upright
from ungarble.transforms.pipelines.pipeline import through, told

SHAPES = ((375, 500, 3), (481, 321, 3), (333, 427, 3), (300, 300, 3), (531, 398, 3), (289, 510, 3))
TAGS = (1, 1, 6, 1, 8, 1)  # the EXIF orientation of each
RANDOM = "is random: it gave different results for one image. Compare it without its augmentation"
LEVELS = "Levels: how far this change alone moves the first result, on average, out of 255."
UNSEEN = (Arrange, Upright)  # stages that change no sample of an array


@dataclass(frozen=True)
class Change:
    """One stage in which two pipelines differ.

    Attributes:
        stage: Its role, such as "channel order".
        first, second: The stage as each pipeline has it, in words, or None where one lacks it.
        error: The mean difference, in 8-bit levels, that this change alone makes to the first
            pipeline. None if that cannot be measured, as when the result has another shape.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> from ungarble.devices import fit
        >>> images = cifar()[:4]
        >>> rgb, bgr = fit(images, images[:, ::-1]), fit(images, images[:, ::-1, :, ::-1])
        >>> (change,) = diff(rgb, bgr, images).changes
        >>> change.stage, change.first
        ('channel order', None)
    """

    stage: str
    first: str | None
    second: str | None
    error: float | None

    @property
    def row(self) -> tuple[str, ...]:
        """The same, for a table."""
        error = "another shape" if self.error is None else f"{self.error:.3g}"
        return self.stage, self.first or "none", self.second or "none", error


@dataclass(frozen=True)
class Difference(Displayed):
    """How two pipelines differ.

    Attributes:
        names: Of the two.
        same: They differ by no more than rounding.
        changes: The stages that differ, the largest first.
        error, largest: The mean and the largest difference of the two whole results, in 8-bit
            levels. None if those have other shapes.
        doubts: What the pairs of either left open.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> device = ungarble.devices.fit(images := cifar()[:4], images[:, ::-1])
        >>> difference = diff(device, device, images)
        >>> difference.same, difference.largest
        (True, 0.0)
    """

    names: tuple[str, str]
    same: bool
    changes: tuple[Change, ...]
    error: float | None
    largest: float | None
    doubts: tuple[str, ...]
    results: tuple[Array, Array, Array] = field(repr=False)  # one image, and what each makes of it

    @property
    def summary(self) -> str:
        """The stages that differ, and by how much, in one line."""
        both = " and ".join(self.names)
        if self.same:
            return f"{both} give the same results"
        stages = ", ".join(dict.fromkeys(change.stage for change in self.changes))
        how = "their results have other shapes"
        if self.largest == 0:
            how = "their samples are the same"
            how += ", unless a photograph has that tag" * (Upright.role in stages)
        elif self.error is not None:
            how = f"by {self.error:.3g} levels on average, and by up to {self.largest:.3g}"
        return "; ".join([f"{both} differ in {stages}: {how}", *self.doubts])

    def as_json(self) -> dict[str, Any]:
        """What `ungarble device diff --json` prints."""
        record = {
            name: getattr(self, name) for name in ("names", "same", "summary", "error", "largest")
        }
        return record | {"changes": list(map(asdict, self.changes))}


def diff(
    first: Device | PathLike | Function,
    second: Device | PathLike | Function,
    images: Images | None = None,
    *,
    progress: Progress = silent,
) -> Difference:
    """Compare two pipelines, stage by stage.

    Args:
        first, second: A device, its saved file, or a function, which is then fitted. It may take
            an image, or the bytes or the path of its file, and may return a dict.
        images: Those to fit and measure on. By default, a few photographs of the sizes that the
            devices were fitted on.
        progress: Called with a step's name, the units done and the units in all.

    Returns:
        The stages that differ, and how much each matters.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> from ungarble.devices import fit
        >>> images = cifar()[:4]
        >>> rgb, bgr = fit(images, images[:, ::-1]), fit(images, images[:, ::-1, :, ::-1])
        >>> [change.stage for change in diff(rgb, bgr, images).changes]
        ['channel order']
    """
    inputs = [] if images is None else list_inputs(collect(images))
    devices = [*_fit_functions((first, second), inputs, progress)]
    given = [each.image for each in inputs]
    one, other = map(_pipeline, devices)
    if one.dtype != other.dtype:
        raise InputError(
            f"the pipelines take different images: of {one.dtype} and of {other.dtype}"
        )
    samples = given or _photographs([*one.shapes[:3], *other.shapes[:3]], one.dtype)
    samples = [x for x in samples if x.dtype == one.dtype and _takes(one, x) and _takes(other, x)]
    if not samples:
        shapes = " and ".join(dimensions(each.shapes[0]) for each in (one, other))
        raise InputError(
            f"no image suits both pipelines: they were fitted on {shapes} of {one.dtype}"
        )
    measure = _Measure(one.stages, samples)
    error, largest = measure(other.stages)
    # Where a difference could not show in one pipeline, its pairs cannot have told the two apart.
    back = _Measure(other.stages, samples)
    mute = [
        both[::-1]
        for _, both, mixed in _changes(other.stages, one.stages)
        if _is_mute(both, back(mixed))
    ]
    changes = [
        Change(role, told(old) if old else None, told(new) if new else None, errors[0])
        for role, (old, new), mixed in _changes(one.stages, other.stages)
        if (old, new) not in mute and not _is_mute((old, new), errors := measure(mixed))
    ]
    changes = [
        replace(each, error=measure.measure_turn()) if each.stage == Upright.role else each
        for each in changes
    ]
    results = samples[0], through(one.stages, samples[0]), through(other.stages, samples[0])
    unseen = [[s for s in each.stages if isinstance(s, UNSEEN)] for each in (one, other)]
    alike = unseen[0] == unseen[1] and results[1].dtype == results[2].dtype
    same = alike and error is not None and error <= ROUNDING / 5 and (largest or 0) <= 1.01
    changes.sort(key=lambda change: -np.inf if change.error is None else -change.error)
    names = devices[0].name, devices[1].name
    names = ("the first", "the second") if names[0] == names[1] else names
    doubts = tuple(
        f"for {name}, {doubt}" for name, d in zip(names, devices, strict=True) for doubt in d.doubts
    )
    return Difference(names, same, () if same else tuple(changes), error, largest, doubts, results)


def _fit_functions(
    sides: Sequence[Device | PathLike | Function], given: list[Input], progress: Progress
) -> Iterator[Device]:
    """Yield a device for each side. If a function reads files, both get samples with EXIF tags."""
    inputs = given or [Input(str(k), x) for k, x in enumerate(_photographs(SHAPES, "uint8"))]
    callers = [Caller.find(each, inputs[0]) if callable(each) else None for each in sides]
    with TemporaryDirectory() as folder:
        if not given and any(caller and caller.decodes for caller in callers):
            for each, tag in zip(inputs, TAGS, strict=True):
                data = replace(each, orientation=tag).encode("JPEG", quality=95)
                Path(folder, f"{each.name}.jpg").write_bytes(data)
            inputs = list_inputs(collect(folder))
        for side, caller in zip(sides, callers, strict=True):
            if callable(side):
                assert caller
                name = getattr(side, "__name__", type(side).__name__)
                if caller.is_random(inputs[0]):
                    raise InputError(f"{name} {RANDOM}")
                device = fit_function(name, caller, inputs, progress)
                if not device.fits and all(callers):
                    raise InputError(_compare_results(device, [*filter(None, callers)], inputs))
                yield device
            else:
                yield side if isinstance(side, Device) else load_device(side)


def _compare_results(unfitted: Device, callers: Sequence[Caller], inputs: list[Input]) -> str:
    """Say whether two functions differ at all, where the stages of one are unknown."""
    results = zip(*(each.make_pairs(inputs).after for each in callers), strict=True)
    differing = sum(not np.array_equal(*both) for both in results)
    counts = f"the results differ for {differing} of {len(inputs)} images"
    return f"{counts}, and the stages of {unfitted.name} cannot be compared: {unfitted.summary}"


def _pipeline(device: Device) -> Pipeline:
    if not device.fits:
        raise InputError(f"{device.name} cannot be compared: {device.summary}")
    if (pipeline := device.pipeline) is None:
        raise InputError(f"{device.name} is no pipeline of stages: {device.summary}")
    return pipeline


def _photographs(shapes: Sequence[tuple[int, int, int]], dtype: str) -> list[Array]:
    """Three that scikit-image ships, in turn, at each of some shapes. Floats run from 0 to 1."""
    from skimage import data  # slow to import, and seldom needed

    photographs, images = (data.astronaut(), data.coffee(), data.chelsea()), []
    shapes = list(dict.fromkeys(shapes))
    for x, (*size, channels) in zip(itertools.cycle(photographs), shapes * -(-3 // len(shapes))):
        x = Scale("fixed", tuple(size), kernel="pillow-bicubic").run(x)
        x = x[..., np.arange(channels) % 3 if channels > 1 else [1]]
        white = 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
        images.append((x * (white / 255)).astype(dtype))
    return images


def _takes(pipeline: Pipeline, x: Array) -> bool:
    try:
        through(pipeline.stages, x)
    except Mismatch:
        return False
    return True


class _Measure:
    """The mean and the largest difference from one chain's results, in its 8-bit levels."""

    def __init__(self, stages: Stages, images: Sequence[Array]) -> None:
        self._stages = stages
        self._images, self._own = images, [through(stages, x) for x in images]
        white = 1 if images[0].dtype.kind == "f" else np.iinfo(images[0].dtype).max
        scales = [s.divisor * np.abs(s.deviation) for s in stages if isinstance(s, Normalise)]
        self._unit = white / 255 / (scales[0] if scales else 1)

    def measure_turn(self) -> float | None:
        """Return the mean difference for photographs that their tags turn by a quarter."""
        return self(self._stages, [np.rot90(x).copy() for x in self._images])[0]

    def __call__(
        self, stages: Stages, images: Sequence[Array] = ()
    ) -> tuple[float | None, float | None]:
        try:
            results = [through(stages, x) for x in images or self._images]
        except Mismatch:
            return None, None
        if any(x.shape != y.shape for x, y in zip(results, self._own, strict=True)):
            return None, None
        errors = [
            np.abs(x.astype(float) - y) / self._unit
            for x, y in zip(results, self._own, strict=True)
        ]
        return round(float(np.mean([e.mean() for e in errors])), 4), round(
            float(max(e.max() for e in errors)), 4
        )


def _changes(
    one: Stages, other: Stages
) -> Iterator[tuple[str, tuple[Stage | None, Stage | None], Stages]]:
    """For each change: its role, the stage of each chain, and the first chain with it alone."""
    roles = [[stage.role for stage in each] for each in (one, other)]
    gone, new = list[int](), list[tuple[int, Stage]]()
    for tag, start, stop, *theirs in difflib.SequenceMatcher(
        None, roles[0], roles[1], autojunk=False
    ).get_opcodes():
        others = other[theirs[0] : theirs[1]]
        if tag != "equal":
            gone += range(start, stop)
            new += [(stop, stage) for stage in others]
            continue
        for at, stage in enumerate(others, start):
            if not _alike(one[at], stage):
                yield stage.role, (one[at], stage), _edited(one, at, (at, stage))
    for at in gone:
        moved = next((each for each in new if each[1].role == one[at].role), None)
        if moved is None:
            yield one[at].role, (one[at], None), _edited(one, at)
        else:
            new.remove(moved)
            role = f"the place of the {one[at].role}" if _alike(one[at], moved[1]) else one[at].role
            yield role, (one[at], moved[1]), _edited(one, at, moved)
    for at, stage in new:
        yield stage.role, (None, stage), _edited(one, None, (at, stage))


def _is_mute(both: tuple[Stage | None, Stage | None], errors: tuple[float | None, ...]) -> bool:
    """Whether it is two forms of one stage, or two places for it, that give the same samples."""
    return all(both) and not isinstance(both[0], (*UNSEEN, Cast)) and errors == (0, 0)


def _alike(one: Stage, other: Stage) -> bool:
    same_tables = one.tables.keys() == other.tables.keys() and all(
        np.array_equal(each, other.tables[name]) for name, each in one.tables.items()
    )
    return told(one) == told(other) and same_tables and (bool(one.tables) or one == other)


def _edited(stages: Stages, without: int | None, new: tuple[int, Stage] | None = None) -> Stages:
    """A chain less the stage at one place, and with a new one before another."""
    result = [(at, stage) for at, stage in enumerate(stages) if at != without]
    if new:
        result.append((new[0] - 0.5, new[1]))  # type: ignore[arg-type]
    ordered = [stage for _, stage in sorted(result, key=lambda each: each[0])]
    # A stage of Pillow's may take the place of one that was given floats.
    last = max((at for at, stage in enumerate(ordered) if stage.needs_bytes), default=0)
    return tuple(s for at, s in enumerate(ordered) if at > last or s != Cast("float32"))
