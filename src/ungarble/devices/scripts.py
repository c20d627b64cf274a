"""Any device as a script: by the stages of a pipeline where it has them, or else by tables."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ungarble import transforms as t
from ungarble._core import Array
from ungarble.transforms import pipelines as p
from ungarble.transforms.pipelines.framing import FLIPS
from ungarble.transforms.pipelines.pipeline import through
from ungarble.transforms.pipelines.placing import moving, size_of
from ungarble.transforms.pipelines.script import Step, module
from ungarble.transforms.resampling import Canvas, Resize, Rotation

Example = tuple[int, int, int, str, str, str]
"""The height, width, channels and type of a before image, and the type and axes of its result."""

CLOSE = 0.02  # the mean error, in 8-bit levels, at which stages do as a transform does


def as_pipeline(transform: t.Transform, example: Example | None) -> t.Pipeline | None:
    """The same as a chain of stages, if each of its steps is one."""
    if isinstance(transform, t.Pipeline):
        return transform
    if example is None:
        return None
    (opening, closing), stages = _ends(example), list[p.Stage]()
    for step, x, y in _runs(transform, example):
        if (own := _stages(step, x, y)) is None:
            return None
        stages += own
    return t.Pipeline((*opening, *stages, *closing), (example[:3],), example[3])


def script_of(transform: t.Transform, example: Example | None) -> str | None:
    """The source of a module that defines `pipeline(x)`, or None if there is no way to write it."""
    if pipeline := as_pipeline(transform, example):
        return pipeline.script()
    if example is None:
        return None
    opening, closing = _ends(example)
    steps = t.Pipeline(opening, (example[:3],), example[3]).steps()
    for number, (step, x, y) in enumerate(_runs(transform, example), 1):
        if (stages := _stages(step, x, y)) is not None:
            steps += t.Pipeline(stages, (_shape(x),), x.dtype.name).steps()
        elif table := _table(step, x, y, f"TABLE_{number}"):
            steps.append(table)
        else:
            return None
    return module([*steps, *t.Pipeline(closing, (_shape(y),), y.dtype.name).steps()])


def _shape(x: Array) -> tuple[int, int, int]:
    return *size_of(x), x.shape[2]


def _ends(example: Example) -> tuple[p.Stages, p.Stages]:
    """The stages that lead to the type in which a device works, and from it to its axes."""
    *_, old, new, axes = example
    floats = old != new and np.dtype(new).kind == "f"
    return (p.Cast("float32"),) * floats, (p.Arrange(axes),) * (axes not in ("", "hw", "hwc"))


def _runs(transform: t.Transform, example: Example) -> Iterator[tuple[t.Transform, Array, Array]]:
    """Each step, with an image of noise that it is given, and what it makes of that."""
    x = np.random.default_rng(0).integers(0, 256, example[:3])
    x = (x / 255 if np.dtype(example[3]).kind == "f" else x).astype(example[3])
    x = through(_ends(example)[0], x)
    for step in t.steps_of(transform):
        yield step, x, (x := step.apply(x[None])[0])


def _stages(step: t.Transform, x: Array, y: Array) -> p.Stages | None:
    """The first of the likely ways to write a step that does make `y` of `x`."""
    for stages in _ways(step, x):
        with suppress(t.Mismatch):
            made = through(stages, x)
            if (
                made.shape == y.shape
                and np.abs(made * 1.0 - y).mean() <= CLOSE * np.ptp(y * 1.0) / 255
            ):
                return stages
    return None


def _ways(step: t.Transform, x: Array) -> Iterator[p.Stages]:
    if isinstance(step, t.Turn):
        yield from ((), *((p.Flip(way),) for way in FLIPS))
    elif isinstance(step, t.ChannelOrder):
        yield (p.Channels((*map("rgb".index, step.name), 3)[: x.shape[2]]),)
    elif isinstance(step, t.Negative):
        yield (p.Gain((-1,), (step.white or np.iinfo(x.dtype).max,)),)
    elif isinstance(step, t.Pattern):
        box, blank = step.zone, np.zeros((1, 1, 1), np.float32)
        overlay = p.Overlay(
            "top left", (box[0].start, box[1].start), step.offsets[box], blank, step.unknown[box]
        )
        yield overlay, *([p.Clip(step.limits[1])] if step.limits else [])
    elif isinstance(step, Canvas):
        yield (*[p.Flip("mirror left to right")] * step.mirrored, *_frames(step))
    elif isinstance(step, Resize | Rotation):
        cast = p.Cast(x.dtype.name, "truncate" if step.truncated else "half-up")
        stage = (
            p.Scale("fixed", step.target, kernel=step.kernel)
            if isinstance(step, Resize)
            else _turn(step)
        )
        for each in (stage, *stage.variants(x)):
            yield from ((each,), (p.Cast("float32"), each, cast))


def _frames(canvas: Canvas) -> Iterator[p.Stage]:
    corner = np.array([canvas.top, canvas.left])
    cut, placed = (-corner).clip(0), corner.clip(0)
    kept = np.minimum(canvas.source - cut, canvas.target - placed)
    for frame, inner, outer, margin in (
        (p.Crop, kept, canvas.source, cut),
        (p.Pad, kept, canvas.target, placed),
    ):
        if (inner != outer).any():
            stage = frame("fixed", tuple((inner if frame is p.Crop else np.array(outer)).tolist()))
            centred = (margin == (outer - inner) // 2).all()
            yield stage if centred else stage.but(anchor="start", margin=tuple(margin.tolist()))


def _turn(rotation: Rotation) -> p.Stage:
    if rotation.source == rotation.target and not any((*rotation.centre, *rotation.shift)):
        return p.Rotate(rotation.angle, kernel=rotation.kernel)
    linear, offset = rotation.backwards
    by_index = np.vstack([np.column_stack([linear[::-1, ::-1], offset[::-1]]), [0, 0, 1]])
    form = next(p.Warp((0.0,) * 6, size=rotation.target, kernel=rotation.kernel).forms())
    return form.placed(moving(0.5, 0.5) @ by_index @ moving(-0.5, -0.5), rotation.source)


def _table(step: t.Transform, x: Array, y: Array, name: str) -> Step | None:
    """A step that gives each value a new one, or that moves bytes, as a look-up."""
    with suppress(t.Mismatch):
        if not step.moves and x.dtype.kind in "iu" and x.itemsize <= 2:
            unsigned = np.dtype(f"u{x.itemsize}")
            every = np.arange(256**x.itemsize, dtype=unsigned).view(x.dtype)
            values = step.apply(every.reshape(1, 1, -1, 1)).ravel()
            if len(values) == len(every) and np.array_equal(values[x.view(unsigned)], y):
                return Step(
                    step.describe(), f"x = {name}[x.view(np.{unsigned.name})]", {name: values}
                )
    # Each byte is numbered from 1, a digit at a time. Whatever the step makes up is 0.
    numbers = np.arange(1, x.nbytes + 1, dtype="<u4").view(np.uint8).reshape(-1, 4)
    digits = [
        np.ascontiguousarray(step.apply(each.copy().view(x.dtype).reshape(1, *x.shape)))
        for each in numbers.T
    ]
    places = np.stack([each.ravel().view(np.uint8) for each in digits], axis=1).view("<u4").ravel()
    if (
        np.append(np.uint8(0), np.frombuffer(x.tobytes(), np.uint8))
        .take(places, mode="clip")
        .tobytes()
        != y.tobytes()
    ):
        return None
    shape = y.shape[:2] if y.shape[2] == 1 else y.shape
    code = "data = np.append(np.uint8(0), np.frombuffer(x.tobytes(), np.uint8))\n"
    code += f"x = data[{name}].view(np.{y.dtype.name}).reshape{shape}"
    return Step(step.describe(), code, {name: places})
