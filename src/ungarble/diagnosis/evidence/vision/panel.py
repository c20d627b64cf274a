"""Pictures as witnesses: what each one says of its state, and what several say together."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble._scipy import special
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.vision.gamut import odds_of_u_for_v
from ungarble.diagnosis.evidence.vision.loading import Sight, Vision
from ungarble.diagnosis.evidence.vision.states import (
    AS_IS,
    BGR,
    NEGATIVE,
    OUT_OF_PHASE,
    PRIOR,
    U_FOR_V,
    UNKNOWN,
    State,
    once_undone,
)
from ungarble.diagnosis.evidence.vision.views import CLOSE, CLOSEST, GLANCE, square

MOST_VIEWS = 4  # of one picture, with one state or another undone
FEW = 4  # up to so many pictures get the closest look
STRAYS = 0.01  # the share of clean images that a larger group with a fault is allowed
IN_QUESTION = 7.0  # a state within these odds of the likeliest is worth a view

Reader = Callable[[list[int]], Iterable[tuple[int, Array]]]
"""From indices, to each one that can be read and its `portrait`."""


@dataclass
class Witness:
    picture: Array
    sights: dict[tuple[State, int], Sight] = field(default_factory=dict)
    """By the state that was undone, and the side of the view."""

    def add(self, sight: Sight, undone: State, side: int) -> None:
        self.sights[undone, side] = sight
        vars(self).pop("testimony", None)

    @property
    def kinds(self) -> Array:
        return np.mean([np.exp(sight.kind) for sight in self.sights.values()], axis=0)

    @property
    def trust(self) -> float:
        """How far it is of a kind that has an "up" and usual colours, from 0 to 1."""
        return float(self.kinds @ thresholds.TRUST) ** 2

    @cached_property
    def _gamut(self) -> float:
        return odds_of_u_for_v(self.picture)

    @cached_property
    def _is_grey(self) -> bool:
        return bool(np.ptp(self.picture, axis=2).max() <= 2)

    @cached_property
    def testimony(self) -> Array:
        """The log likelihood of each state, less that of the likeliest: (turns, colourings)."""
        told = [_translated(sight, undone) for (undone, _), sight in self.sights.items()]
        weights = np.array([side**2 for _, side in self.sights])
        turn, colour = (
            weights @ np.nan_to_num(each) / (weights @ np.isfinite(each))
            for each in zip(*told, strict=True)
        )
        alike = colour[[BGR, U_FOR_V]]
        colour[[BGR, U_FOR_V]] = special.logsumexp(alike) + special.log_softmax(
            alike + np.array([0, self._gamut])
        )
        if self._is_grey:  # in which no order of colours shows
            colour = np.where(np.arange(len(colour)) == NEGATIVE, colour, colour[0])
        loudest = self.kinds @ thresholds.LOUDEST
        turn, colour = ((x - x.max()).clip(-loudest) for x in (turn, colour))
        return self.trust * (turn[:, None] + colour)


def _translated(sight: Sight, undone: State) -> tuple[Array, Array]:
    """What a view says of the states of the picture as given. NaN where it says nothing."""
    turns, colours = once_undone(undone)
    colour = np.where(colours == UNKNOWN, np.nan, sight.colour[colours])
    if undone.colour == NEGATIVE:  # which may have its channels in any order
        colour[NEGATIVE] = special.logsumexp(np.delete(sight.colour, NEGATIVE))
    return sight.turn[turns], colour


class Panel:
    """The images of a source. Each is read when it is first asked, and shown no view twice."""

    def __init__(self, vision: Vision, read: Reader) -> None:
        self.vision, self._read = vision, read
        self.heard: dict[int, Witness] = {}

    @property
    def trust(self) -> float:
        """How far all that it has seen are pictures that it has a view on."""
        trust = np.mean([each.trust for each in self.heard.values()] or 0)
        return float(trust * self.scenic(np.array([*self.heard])))

    def glance(self, indices: Iterable[int]) -> Array:
        """The testimony of each image. It is flat for one that cannot be read."""
        wanted = [*map(int, indices)]
        for index, picture in self._read(sorted({*wanted} - self.heard.keys())):
            self.heard[index] = Witness(picture)
        self._show(self._witnesses(wanted), AS_IS, GLANCE)
        told = [self.heard[k].testimony if k in self.heard else 0 * PRIOR for k in wanted]
        return np.array(told).reshape(-1, *PRIOR.shape)

    def examine(self, indices: Array, prior: Array = PRIOR) -> Array:
        """The pooled testimony of images, after a close look at each repair that is in question."""
        self.glance(indices)
        witnesses, tried = self._witnesses(indices), np.zeros(PRIOR.shape, bool)
        tried[:, OUT_OF_PHASE] = True  # it cannot be undone in a resized picture
        state = AS_IS
        for _ in range(MOST_VIEWS):
            self._show_closely(witnesses, state)
            tried[state] = True
            odds = self.pooled(indices) + prior
            state = State.likeliest(np.where(tried, -np.inf, odds))
            if odds[state] < odds.max() - IN_QUESTION:
                break
        return self.pooled(indices)

    def compare(self, indices: Array, state: State) -> Array:
        """For each image, the odds of one state against none, after a close look at both."""
        self.glance(indices)
        for undone in {AS_IS, state} - {State(state.turn, OUT_OF_PHASE)}:
            self._show_closely(self._witnesses(indices), undone)
        return np.array([each[state] - each[AS_IS] for each in self.glance(indices)])

    def pooled(self, indices: Array) -> Array:
        """The log likelihood of each state over that of none, if most of the images share one."""
        if not (witnesses := self._witnesses(indices)):
            return 0 * PRIOR
        told = np.array([each.testimony - each.testimony[AS_IS] for each in witnesses])
        if len(witnesses) > FEW:
            told = np.logaddexp(told + np.log1p(-STRAYS), np.log(STRAYS))
        odds = np.tensordot(self.weights(indices), told, 1)
        return odds[:, :1] + self.scenic(indices) * (odds - odds[:, :1])

    def scenic(self, indices: Array) -> float:
        """How far several images agree on any way up, from 0 to 1.

        Those that have none are surfaces or specimens, whose colours may be anything. That holds
        for kinds of picture that the heads have never met, too.
        """
        if len(witnesses := self._witnesses(indices)) <= FEW:
            return 1.0
        turns = np.sort(np.mean([each.testimony[:, 0] for each in witnesses], axis=0))
        return float(np.interp(turns[-1] - turns[1], thresholds.SCENIC, (0, 1)))

    def weights(self, indices: Array) -> Array:
        """Those of the images that have been seen. Their errors go together as far as they are
        alike, so near copies share the weight of one."""
        gists = np.array([each.sights[AS_IS, GLANCE].gist for each in self._witnesses(indices)])
        if not len(gists):
            return gists
        return 1 / np.interp(np.inner(gists, gists), *thresholds.SHARED_ERROR).sum(axis=-1)

    def _witnesses(self, indices: Iterable[int]) -> list[Witness]:
        return [self.heard[k] for k in dict.fromkeys(map(int, indices)) if k in self.heard]

    def _show_closely(self, witnesses: list[Witness], undone: State) -> None:
        largest = CLOSEST if len(witnesses) <= FEW else CLOSE
        for side in {len(each.picture) for each in witnesses}:
            alike = [each for each in witnesses if len(each.picture) == side]
            self._show(alike, undone, min(side, largest))

    def _show(self, witnesses: list[Witness], undone: State, side: int) -> None:
        new = [each for each in witnesses if (undone, side) not in each.sights]
        views = [undone.undo(square(each.picture, side)) for each in new]
        for witness, sight in zip(new, self.vision.see(views), strict=True):
            witness.add(sight, undone, side)
