"""The chains that lie one change away from another."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ungarble.devices.alignment.rules import USUAL_SIDES, Chain
from ungarble.devices.search.colouring import stand_ins
from ungarble.devices.search.grafting import KERNELS, outline, regrafted
from ungarble.devices.search.trials import Trial
from ungarble.devices.splicing import inserted, swapped
from ungarble.transforms import pipelines as p
from ungarble.transforms.pipelines import Stage, Stages
from ungarble.transforms.pipelines.filters import PRESETS
from ungarble.transforms.pipelines.placing import place_through, size_of
from ungarble.transforms.pipelines.sizes import with_kernel

FLOATS = p.Cast("float32")
JPEGS = (
    *map(p.Jpeg, (75, 95, 90, 85, 80, 70, 60, 50, 40, 30, 20, 10, 100)),
    *(p.Jpeg(quality, "4:4:4") for quality in (100, 90, 80, 70, 60, 50, 30)),
    *(p.Jpeg(quality, "4:2:2") for quality in (90, 75, 50)),
    *(p.Jpeg(quality, reversed=True) for quality in (95, 90, 80, 70, 60, 50, 30)),
)
SHARPENINGS: Stages = (p.Convolve(-0.5, -0.1), p.Unsharp(2.0, amount=0.8))
FILTERS: Stages = (p.Gaussian(0.7), p.Gaussian(2.0), p.Box(2), *SHARPENINGS)
COLOUR_ROLES = ("colour", "channel order")
TONE_ROLES = ("colour", "gain", "gamma")
REGRAFTS = 12
MOST_FILTERS = 2


class Edit(NamedTuple):
    stages: Stages
    fresh: Stages = ()  # the stages whose numbers are only a first guess
    dropped: Stages = ()  # the stages whose numbers can no longer make up for anything


class Editor:
    """Changes of one chain. Stages are put into and taken from its body, before the ending."""

    def __init__(self, trial: Trial, stages: Stages, white: float) -> None:
        self._trial, self._stages, self._white = trial, stages, white
        self._end = len(stages) - len(trial.ending.stages)

    def simpler(self) -> Iterator[Edit]:
        """A stage less, or in another form."""
        return self._mended(self._removals(), self._variants(), self._colours())

    def sideways(self, chains: Sequence[Chain]) -> Iterator[Edit]:
        """Changes that leave the chain no longer. `chains` are other ways to move the pixels."""
        yield from self.simpler()
        yield from self._mended(self._other_filters(), self._moves(), self._regrafts(chains))

    def longer(self, chains: Sequence[Chain]) -> Iterator[Edit]:
        """A stage more. The first of `chains` may have a kernel that the landmarks speak for."""
        kernels = [stage.kernel for stage in chains[0] if isinstance(stage, p.Scale)]
        filters = self._filters(dict.fromkeys([None, *KERNELS[:2], "opencv-bicubic-ipp", *kernels]))
        return self._mended(self._values(), filters, self._compressions())

    def recoloured(self) -> Iterator[Edit]:
        """Its changes of colour and tone in each other order, where the first or the last was.

        Their numbers change too much with the order for a first guess to say anything.
        """
        places = [at for at in range(self._end) if self._stages[at].role in TONE_ROLES]
        own = tuple(self._stages[at] for at in places)
        rest = [stage for at, stage in enumerate(self._stages) if at not in places]
        for at, stage in enumerate(self._stages):
            if isinstance(stage, p.Gain):  # over a narrow range, it may stand in for a gamma
                grey = np.mean(stage.factors) / 2 + np.mean(stage.offsets) / self._white
                gamma = p.Gamma(round(-math.log2(min(max(grey, 0.05), 0.95)), 2), self._white)
                yield Edit(swapped(self._stages, at, gamma))
        if 1 < len(own) <= 3:
            starts = {places[0], places[-1] - len(own) + 1}
            for order, at in itertools.product(itertools.permutations(own), starts):
                if (stages := (*rest[:at], *order, *rest[at:])) != self._stages:
                    yield from self._with_bytes(Edit(stages))

    def in_floats(self) -> Iterator[Edit]:
        """Rounding less often, or more."""
        return self._mended(self._floats())

    def rarer(self, chains: Sequence[Chain]) -> Iterator[Edit]:
        """More stages that move pixels."""
        return self._mended(self._regrafts(chains), self._resizes())

    def _mended(self, *edits: Iterable[Edit]) -> Iterator[Edit]:
        return (each for edit in itertools.chain(*edits) for each in self._with_bytes(edit))

    def _with_bytes(self, edit: Edit) -> Iterator[Edit]:
        """An edit, or if it hands floats to a stage that needs bytes, the ways to mend that."""
        stages = edit.stages
        if FLOATS not in stages[: self._end + 1]:
            yield edit
            return
        start = stages.index(FLOATS)
        for at in range(start + 1, len(stages)):
            if stages[at] == p.Cast("uint8") or stages[at] == p.Cast("uint8", "truncate"):
                break
            if stages[at].needs_bytes:
                later = (*stages[:start], *stages[start + 1 : at + 1], FLOATS, *stages[at + 1 :])
                yield edit._replace(stages=later)
                for rounding in ("round", "truncate") if at > start + 1 else ():
                    cast = p.Cast("uint8", rounding)
                    yield edit._replace(stages=inserted(stages, at, cast))
                return
        yield edit

    def _variants(self) -> Iterator[Edit]:
        for at, stage in enumerate(self._stages):
            x = self._trial.given(self._stages, at)
            if not (isinstance(stage, p.Normalise) and "mean" in self._trial.ending.settled):
                for each in stage.variants(x):
                    wider = len(getattr(each, "fill", ())) > len(getattr(stage, "fill", ()))
                    yield Edit(swapped(self._stages, at, each), (each,) * wider)
            elif stage.divisor in (1, 255):
                yield Edit(swapped(self._stages, at, stage.over(256 - stage.divisor)))

    def _removals(self) -> Iterator[Edit]:
        for at in range(self._end):
            yield Edit(swapped(self._stages, at), dropped=(self._stages[at],))

    def _moves(self) -> Iterator[Edit]:
        """One stage, or two that are next to each other, to another place."""
        for count in (1, 2):
            for start, to in itertools.permutations(range(self._end - count + 1), 2):
                rest = self._stages[:start] + self._stages[start + count :]
                moved = self._stages[start : start + count]
                yield Edit((*rest[:to], *moved, *rest[to:]))
                if count == 1 and isinstance(moved[0], p.Gaussian | p.Box):
                    ratio = self._pixel(self._stages[:start]) / self._pixel(rest[:to])
                    yield Edit((*rest[:to], moved[0].widened(ratio), *rest[to:]))

    def _pixel(self, stages: Stages) -> float:
        """The width of a pixel after some stages, in those of the before image."""
        matrix = place_through(stages, size_of(self._trial.image(())))[1]
        return math.sqrt(abs(np.linalg.det(matrix[:2, :2])))

    def _floats(self) -> Iterator[Edit]:
        """Working in floats from some place on, and clipping them."""
        if FLOATS in self._stages[: self._end] or self._trial.image(()).dtype.kind == "f":
            places = range(1, self._end + 1)
            yield from (Edit(inserted(self._stages, at, p.Clip(self._white))) for at in places)
            yield from (Edit(inserted(self._stages, at, p.Cast("uint8"))) for at in places)
            return
        last = self._stages[self._end]
        ways = [last.but(rounding=way) for way in ("round", "truncate") if last.role == "type"]
        for at, end in itertools.product(range(self._end), ways or [last]):
            if self._stages[at].computes:
                yield Edit(inserted(swapped(self._stages, self._end, end), at, FLOATS))

    def _values(self) -> Iterator[Edit]:
        """A change of values, where the body ends. Moves take it further forwards."""
        channels = self._trial.given(self._stages, self._end).shape[2]
        options: list[Stage] = [p.Gain(), p.Enhance("Contrast", 1.0)]
        options += [p.Gamma(exponent, self._white) for exponent in (1.0, 0.6, 1.7)]
        if channels > 1:
            options += [p.Gain((1.0,) * channels, (0.0,) * channels), p.Enhance("Color", 1.0)]
        if channels == 3:
            options.append(p.Matrix.of(np.eye(3, 4)))
        for option in options:
            yield Edit(inserted(self._stages, self._end, option), (option,))

    def _colours(self) -> Iterator[Edit]:
        """Other chains that mix the channels much as the present stages do, in their place."""
        places = [at for at in range(self._end) if self._stages[at].role in COLOUR_ROLES]
        x = self._trial.given(self._stages, at := min(places, default=self._end))
        if x.shape[2] != 3:
            return
        present = tuple(self._stages[at] for at in places)
        rest = [stage for k, stage in enumerate(self._stages) if k not in places]
        for chain, guessed in stand_ins(present, x.dtype, self._white):
            yield Edit((*rest[:at], *chain, *rest[at:]), chain * guessed, present)

    def _gaps(self) -> list[int]:
        """The places between stages, but for those that are as good as an earlier one."""
        return [
            at
            for at in range(self._end + 1)
            if not at or self._stages[at - 1].role not in ("channel order", "type")
        ]

    def _filters(self, kernels: Iterable[str | None]) -> Iterator[Edit]:
        """Beside any present ones, or instead. A resize's kernel may have stood in for it."""
        present = tuple(stage for stage in self._stages if stage.role == "filter")
        roles = ("resize", "warp", "pad", "JPEG", "gamma")
        gaps = [at for at in self._gaps() if not at or self._stages[at - 1].role in roles]
        for at, option in itertools.product(gaps, FILTERS):
            stages = inserted(self._stages, at, option)
            if present and len(present) < MOST_FILTERS:
                yield Edit(stages, (option,))
            stages = tuple(stage for stage in stages if stage is option or stage not in present)
            for kernel in kernels:
                yield Edit(tuple(with_kernel(s, kernel) for s in stages), (option,), present)

    def _other_filters(self) -> Iterator[Edit]:
        """One filter of any kind, about as wide as one of the present ones, instead of them all."""
        present = tuple(stage for stage in self._stages if stage.role == "filter")
        for stage in present:
            options = [*SHARPENINGS, p.Enhance("Sharpness", 2.0), *map(p.Preset, PRESETS)]
            if stage.gain <= 1:
                sigma = max(_sigma_of(stage), 0.4)
                size = round(math.sqrt(12 * sigma**2 + 1))
                options += [p.Gaussian(round(sigma, 2)), p.Box(size)]
                options += [p.Box(size | 1, library="pillow"), p.Box(size - 1), p.Box(size + 1)]
                options.append(p.Convolve(0.12, 0.06))
            kept = [each for each in self._stages if each is stage or each not in present]
            for option in options:
                if type(option) is not type(stage) or len(present) > 1:
                    stages = tuple(option if each is stage else each for each in kept)
                    yield Edit(stages, (option,), present)

    def _compressions(self) -> Iterator[Edit]:
        """JPEG at each place, and in that of any blur, which may have stood in for it."""
        if any(isinstance(stage, p.Jpeg) for stage in self._stages):
            return
        for at, jpeg in itertools.product(self._gaps(), JPEGS):
            yield Edit(inserted(self._stages, at, jpeg))
            if at < self._end and self._stages[at].role == "filter" and self._stages[at].gain <= 1:
                yield Edit(swapped(self._stages, at, jpeg), dropped=self._stages[at : at + 1])

    def _regrafts(self, chains: Sequence[Chain]) -> Iterator[Edit]:
        """The other ways to move the pixels, with the same kernels and fills."""
        others = [chain for chain in chains if outline(chain) != outline(self._stages)]
        for rank, chain in enumerate(others[:REGRAFTS]):
            stages = regrafted(self._stages, chain, self._trial.image(()))
            for kernel in (None, *KERNELS[:2], "opencv-area") if rank < 2 else (None,):
                yield Edit(tuple(with_kernel(stage, kernel) for stage in stages))

    def _resizes(self) -> Iterator[Edit]:
        """A resize before one whose rule hides it."""
        for at, stage in enumerate(self._stages):
            if isinstance(stage, p.Scale) and stage.rule == "fixed":
                options = [
                    p.Scale(rule, (n, n)[: 1 + (rule == "fixed")])
                    for rule in ("fixed", "shorter")
                    for n in USUAL_SIDES
                ]
                options += [p.Scale("factor", (factor,)) for factor in (0.5, 0.25, 2)]
                for option, kernel in itertools.product(options, KERNELS[:2]):
                    yield Edit(inserted(self._stages, at, option.but(kernel=kernel)))
                return


def _sigma_of(stage: Stage) -> float:
    """The width of a blur, from what it makes of a step."""
    step = np.zeros((8, 101, 1), np.uint8)
    step[:, 50:] = 255
    response = np.diff(stage.run(step)[4, :, 0] * 1.0).clip(0)
    return math.sqrt(np.cov(np.arange(100), aweights=response, bias=True))
