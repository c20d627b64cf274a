"""Choose kernels, and refine a rotation, by how much of the pairs' variation they explain.

What is common to all pairs is left out of the measure. So a pattern that is not yet known, or that
was solved for under another kernel, hardly disturbs it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ungarble._core import Array
from ungarble.devices.marks.skeletons import Stages
from ungarble.devices.splicing import swapped
from ungarble.transforms.resampling import Linear, Operator, Resize, Rotation
from ungarble.transforms.resampling.linear import value_range

ROUND_STEPS = (1.0, 0.5, 0.1, 0.05, 0.01)  # of an angle


def operator_of(stages: Stages) -> Operator:
    return reduce(Operator.then, (stage.operator for stage in stages))


def with_each_kernel(stage: Linear) -> Iterator[tuple[str, Linear]]:
    if isinstance(stage, Rotation | Resize):
        for name, convention in stage.conventions.items():
            yield name, replace(stage, kernel=name, truncated=convention.truncates)


@dataclass(frozen=True)
class Geometry:
    """Pairs, with the pattern as far as it is known already added to the first of each."""

    inputs: Array
    after: Array

    def errors(self, stages: Stages) -> Array:
        limits = value_range(self.after.dtype)
        errors = operator_of(stages)(self.inputs).clip(*limits) - self.after
        return errors - errors.mean(axis=0) if len(errors) > 2 else errors

    def misfit(self, stages: Stages) -> float:
        return float(np.mean(self.errors(stages) ** 2))

    def best_kernels(self, stages: Stages) -> Stages:
        resampling = [place for place, stage in enumerate(stages) if any(with_each_kernel(stage))]
        for place in resampling * len(resampling):
            options = [swapped(stages, place, each) for _, each in with_each_kernel(stages[place])]
            stages = min(options, key=self.misfit)
        return stages

    def refined(self, stages: Stages) -> Stages:
        """The rotation at its best angle and place, said in round numbers if those do as well."""
        for place, stage in enumerate(stages):
            if isinstance(stage, Rotation):
                free = self._fitted(stages, place, stage)
                best, reach = self.misfit(swapped(stages, place, free)), max(stage.target) / 2
                for each in _round_forms(free, reach):
                    if self.misfit(swapped(stages, place, each)) <= 1.01 * best + 1e-4:
                        return swapped(stages, place, each)
                stages = swapped(stages, place, free)
        return stages

    def _fitted(self, stages: Stages, place: int, rotation: Rotation) -> Rotation:
        """Gauss-Newton steps. A kernel that jumps needs wide differences, and a search after."""

        def at(values: Array) -> Stages:
            angle, *shift = values.tolist()
            moved = replace(rotation, angle=angle, shift=tuple(shift))
            return swapped(stages, place, moved)

        convention = rotation.conventions[rotation.kernel]
        jumps = convention.kernel.taps == 1
        steps = np.diag([np.degrees(2 / max(rotation.target)), 1, 1]) * (0.3 if jumps else 0.04)
        values = np.array([rotation.angle, *rotation.shift])
        slopes = [self.errors(at(values + s)) - self.errors(at(values - s)) for s in steps]
        solver = 2 * steps @ np.linalg.pinv(np.reshape(slopes, (3, -1)).T)
        for _ in range(3):
            values = values - solver @ self.errors(at(values)).ravel()
        values = min(
            values, np.array([rotation.angle, *rotation.shift]), key=lambda v: self.misfit(at(v))
        )
        for size in 0.5 ** np.arange(2, 9) if jumps else ():
            nearby = [values + sign * size * step for step in steps for sign in (1, -1)]
            values = min([values, *nearby], key=lambda each: self.misfit(at(each)))
        angle, *shift = np.round(values, 4).tolist()
        return replace(rotation, angle=angle, shift=tuple(shift))


def _round_forms(rotation: Rotation, reach: float) -> Iterator[Rotation]:
    """Rotations near this one that a person might have written, simplest first."""
    angles = [round(round(rotation.angle / step) * step, 2) for step in ROUND_STEPS]
    near = [a for a in dict.fromkeys(angles) if np.radians(abs(a - rotation.angle)) * reach < 0.1]
    matrix = rotation.backwards[0]
    lever = np.eye(2) - matrix.T  # a move of the centre is a shift by this times that move
    whole_shift = lever @ rotation.centre + rotation.shift
    centre = np.rint(2 * np.linalg.pinv(lever) @ whole_shift) / 2
    places = [(np.zeros(2), np.zeros(2)), (np.full(2, 0.5), np.zeros(2))]
    places += [
        (c, np.rint(2 * (whole_shift - lever @ c)) / 2) for c in (np.zeros(2), np.full(2, 0.5))
    ]
    places += [(centre, np.zeros(2)), (np.zeros(2), whole_shift.round(4))]
    forms = [
        replace(
            rotation,
            angle=angle + 0.0,
            centre=tuple((c + 0.0).tolist()),
            shift=tuple((s + 0.0).tolist()),
        )
        for c, s in places
        for angle in (*near, rotation.angle)
        if np.abs(lever @ c + s - whole_shift).max() < 0.1
    ]
    yield from dict.fromkeys(forms)
