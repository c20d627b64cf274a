"""Fit a device that adds a pattern and resamples: the kernels, the rounding, and the pattern."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array
from ungarble.devices.marks.geometry import Geometry, operator_of, with_each_kernel
from ungarble.devices.marks.patterns import Plane
from ungarble.devices.marks.registration import Placement
from ungarble.devices.marks.skeletons import Stages, skeletons
from ungarble.devices.splicing import swapped
from ungarble.transforms import Pattern, Transform, chain
from ungarble.transforms.resampling import Canvas, Linear, Resize, Rotation
from ungarble.transforms.resampling.linear import value_range
from ungarble.transforms.resampling.operators import to_planes

GEOMETRY_SAMPLES = 30_000  # outputs that are enough to choose kernels by
EXACT = 1e-3  # a mean squared error that needs no further rival
FINALISTS = 2  # for each way of rounding
INEXACT = 0.02  # and one that is worth another search
NEAR = 3.0  # and one that a false minimum of the pattern could cause
SLIGHT_ANGLE = 4.0
SMOOTH_KERNELS = ("pillow-bilinear", "pillow-bicubic", "torch-bicubic", "scipy-cubic-spline")


@dataclass(frozen=True)
class Model:
    stages: Stages
    pattern: Pattern | None = None
    pattern_last: bool = False

    @property
    def transform(self) -> Transform:
        idle = self.stages == (Canvas(self.stages[0].source, self.stages[0].source),)
        steps: list[Transform] = [] if idle and self.pattern else list(self.stages)
        if self.pattern:
            steps.insert(len(steps) * self.pattern_last, self.pattern)
        return chain(*steps)

    @property
    def resampling(self) -> list[Linear]:
        return [stage for stage in self.stages if not isinstance(stage, Canvas)]

    def errors(self, before: Array, after: Array) -> Array:
        return self.transform.apply(before).astype(np.float64) - after


class ResamplerFit:
    def __init__(self, before: Array, after: Array) -> None:
        self.before, self.after = before, after
        self.limits = value_range(before.dtype)
        if before.dtype.kind == "f":  # floats are clipped only where the pairs show it
            top = next((t for t in (1.0, 255.0) if max(before.max(), after.max()) <= t), None)
            self.limits = (0.0, top) if top and min(before.min(), after.min()) >= 0 else self.limits

        self.enough = max(GEOMETRY_SAMPLES // after[0].size, 4)  # pairs to choose kernels by

    def tested(self, model: Model) -> bool:
        """A pattern can absorb any one pair, so that alone proves nothing."""
        return model.pattern is None or len(np.unique(self.before, axis=0)) > 1

    def mse(self, model: Model) -> float:
        return float(np.mean(model.errors(self.before, self.after) ** 2))

    def geometry(self, offsets: Array | float = 0.0) -> Geometry:
        count = self.enough
        return Geometry((self.before[:count] + offsets).clip(*self.limits), self.after[:count])

    def outline(self, found: Placement) -> Stages:
        """The likeliest chain of stages, before any pattern is known."""
        geometry = self.geometry()
        sizes = [(images.shape[1], images.shape[2]) for images in (self.before, self.after)]
        chains = skeletons(found, *sizes)
        plausible = sorted(chains, key=lambda each: geometry.misfit(each) * 1.05 ** len(each))[:6]
        tried = [(geometry.misfit(s), s) for s in map(geometry.best_kernels, plausible[:1])]
        # A resize moves pixels by its convention, so its chains are only told apart by kernel.
        others = [each for each in chains if any(isinstance(stage, Resize) for stage in each)]
        for each in dict.fromkeys([*others[:2], *plausible[1:]] if others else ()):
            tried.append((geometry.misfit(stages := geometry.best_kernels(each)), stages))
        return min(tried, key=lambda each: (each[0] + 1e-3) * 1.05 ** _complexity(each[1]))[1]

    def fit(self, stages: Stages) -> Model:
        model = self._complete(*self._alternate(stages, choosing=True))
        if self.mse(model) > INEXACT * self.unit**2:
            starts = _fresh_starts(stages, 180) if self.after[0].size < GEOMETRY_SAMPLES else []
            restarts = [self._alternate(start, choosing=False) for start in starts]
            if restarts:
                best, _ = min(restarts, key=lambda each: self.geometry(each[1]).misfit(each[0]))
                model = min(
                    model, self._complete(*self._alternate(best, choosing=True)), key=self.mse
                )
        if (
            INEXACT < self.mse(model) / self.unit**2 < NEAR
            and model.pattern
            and not model.pattern_last
        ):
            again = self._exact_pattern(model.stages, model.pattern.offsets, restarts=True)
            model = min(model, replace(model, pattern=again), key=self.mse)
        return model

    def _alternate(self, stages: Stages, choosing: bool) -> tuple[Stages, Array]:
        """Solve for the pattern and for the geometry in turn, perhaps `choosing` kernels too."""
        offsets = np.zeros(self.before.shape[1:], np.float32)
        for turn in range(5):
            offsets = self._rough_pattern(stages, offsets)
            geometry, earlier = self.geometry(offsets), stages
            if choosing and turn < 2 and (starts := _fresh_starts(stages, SLIGHT_ANGLE)):
                stages = min(map(geometry.refined, starts), key=geometry.misfit)
            stages = geometry.refined(geometry.best_kernels(stages) if choosing else stages)
            if stages == earlier:
                break
        return stages, offsets

    def _complete(self, stages: Stages, offsets: Array) -> Model:
        tried: list[tuple[float, Model]] = []
        for model in self._completions(self._finalists(stages, self.geometry(offsets)), offsets):
            if (mse := self.mse(model) / self.unit**2) < EXACT:
                return model
            # A pattern must earn its place, and more so one that comes last.
            tried.append((mse * 1.3 ** (bool(model.pattern) + model.pattern_last), model))
            if mse < INEXACT / 3 and model.pattern:
                break
        return min(tried, key=lambda each: each[0])[1]

    @property
    def unit(self) -> float:
        return float(np.ptp(self.after)) / 255 if self.after.dtype.kind == "f" else 1.0

    def _finalists(self, stages: Stages, geometry: Geometry) -> list[Stages]:
        """Kernels that differ by less than rounding noise, each with either way of rounding."""
        options = []
        for place, stage in enumerate(stages):
            rivals = [each for _, each in with_each_kernel(stage)]
            misfits = np.array([geometry.misfit(swapped(stages, place, each)) for each in rivals])
            close = [
                each
                for each, m in zip(rivals, misfits, strict=True)
                if m < 1.2 * misfits.min() + 0.01
            ]
            flipped = [replace(each, truncated=not each.truncated) for each in close]  # type: ignore[type-var]
            options.append(close + flipped or [stage])
        inputs = (
            np.rint(geometry.inputs).astype(self.before.dtype)
            if self.unit == 1
            else geometry.inputs
        )

        def mismatch(each: Stages) -> float:
            return float(
                np.mean(np.abs(chain(*each).apply(inputs) * 1.0 - geometry.after).clip(max=2))
            )

        # The rough pattern has absorbed the bias of one way of rounding, so each gets its turn.
        by_way: dict[tuple[bool, ...], list[Stages]] = {}
        for each in sorted(itertools.product(*options), key=mismatch):
            by_way.setdefault(tuple(stage.truncated for stage in each), []).append(each)
        ways = [each[:FINALISTS] for each in by_way.values()]
        return [each for pair in itertools.zip_longest(*ways) for each in pair if each]

    def _completions(self, finalists: list[Stages], offsets: Array) -> Iterator[Model]:
        yield from map(Model, finalists)
        for tight, stages in itertools.product((True, False), finalists):
            yield Model(stages, self._exact_pattern(stages, offsets, tight))
        for stages in finalists[:2]:
            moved, size = chain(*stages).apply(self.before), stages[-1].target
            late, blank = ResamplerFit(moved, self.after), np.zeros(moved.shape[1:], np.float32)
            yield Model(
                stages, late._exact_pattern((Canvas(size, size),), blank), pattern_last=True
            )

    def _planes(self, stages: Stages, offsets: Array) -> list[Plane]:
        matrix = operator_of(stages).matrix
        return [
            Plane(
                matrix,
                to_planes(self.before[..., c : c + 1])
                .reshape(-1, len(self.before))
                .astype(np.float32, order="C"),
                self.after[..., c : c + 1],
                self.limits,
                offsets[..., c].astype(np.float32).ravel(),
            )
            for c in range(self.before.shape[3])
        ]

    def _rough_pattern(self, stages: Stages, offsets: Array) -> Array:
        errors = (
            operator_of(stages)(self.geometry().inputs).clip(*self.limits) - self.geometry().after
        )
        if np.quantile(np.abs(errors), 0.999) < 1.5 * self.unit:
            return offsets * 0
        planes = self._planes(stages, offsets)
        for plane in planes:
            plane.descend(np.ones(len(plane.offsets), bool), 15, stages[-1].truncated, 0)
        return np.stack([plane.offsets for plane in planes], axis=1).reshape(offsets.shape)

    def _exact_pattern(
        self, stages: Stages, offsets: Array, tight: bool = False, restarts: bool = False
    ) -> Pattern | None:
        planes, truncated, size = (
            self._planes(stages, offsets),
            stages[-1].truncated,
            stages[0].source,
        )
        for plane in planes:
            plane.descend(np.ones(len(plane.offsets), bool), 30, truncated, 0)
        zone = np.any([plane.zone(size, tight) for plane in planes], axis=0)
        for plane in planes:
            if restarts:
                plane.restart(zone, size, truncated)
            plane.settle(zone, truncated, whole=self.before.dtype.kind != "f")
        values = np.stack([plane.offsets for plane in planes], axis=1).astype(np.float64)
        if not values.any():
            return None
        unknown = np.stack(
            [plane.unknown(truncated) | plane.loose(zone, size, truncated) for plane in planes],
            axis=1,
        )
        if np.prod(stages[-1].target) < 0.9 * np.prod(size) and any(
            isinstance(s, Resize) for s in stages
        ):
            unknown[zone] = True  # fewer outputs than offsets: many patterns would do as well
        limits = self.limits if self.before.dtype.kind == "f" and self.limits[0] == 0 else None
        return Pattern(values.reshape(offsets.shape), unknown.reshape(offsets.shape), limits)


def _fresh_starts(stages: Stages, steepest: float) -> list[Stages]:
    """A rotation with each sort of kernel. At a slight angle, a wrong kernel and a wrong angle can
    make up for each other, so that changing either alone looks worse."""
    return [
        swapped(stages, place, replace(stage, kernel=kernel))
        for place, stage in enumerate(stages)
        if isinstance(stage, Rotation) and abs(stage.angle) <= steepest
        for kernel in SMOOTH_KERNELS
    ]


def _complexity(stages: Stages) -> int:
    return sum(3 if isinstance(stage, Rotation) else 1 for stage in stages)
