"""Show images to the backbone, and pool what it predicts of their turn and their colours."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble._scipy import special
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.vision.gamut import odds_of_u_for_v
from ungarble.diagnosis.evidence.vision.loading import Prediction, Vision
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
from ungarble.diagnosis.evidence.vision.views import CLOSE, CLOSEST, COARSE, square

MOST_VIEWS = 4  # of one picture, with one state or another undone
FEW = 4  # up to so many pictures get the closest pass
OUTLIERS = 0.01  # the share of clean images that a larger group with a fault is allowed
IN_QUESTION = 7.0  # a state within these log-odds of the likeliest is worth a view

Reader = Callable[[list[int]], Iterable[tuple[int, Array]]]
"""From indices, to each one that can be read and its `portrait`."""


@dataclass
class Observation:
    """A picture and its predictions, by the state that was undone and the side of the view."""

    picture: Array
    predictions: dict[tuple[State, int], Prediction] = field(default_factory=dict)

    def add(self, prediction: Prediction, undone: State, side: int) -> None:
        """Record the prediction for one more view."""
        self.predictions[undone, side] = prediction
        vars(self).pop("log_likelihoods", None)

    @property
    def kinds(self) -> Array:
        """Return the probability of each of KINDS."""
        return np.mean([np.exp(each.kind) for each in self.predictions.values()], axis=0)

    @property
    def trust(self) -> float:
        """Return how far it is of a kind that has an "up" and usual colours, from 0 to 1."""
        return float(self.kinds @ thresholds.TRUST) ** 2

    @cached_property
    def _gamut(self) -> float:
        return odds_of_u_for_v(self.picture)

    @cached_property
    def _is_grey(self) -> bool:
        return bool(np.ptp(self.picture, axis=2).max() <= 2)

    @cached_property
    def log_likelihoods(self) -> Array:
        """Return the (turns, colourings) log-likelihoods, less that of the likeliest state."""
        views = [_map_back(each, undone) for (undone, _), each in self.predictions.items()]
        weights = np.array([side**2 for _, side in self.predictions])
        turn, colour = (
            weights @ np.nan_to_num(each) / (weights @ np.isfinite(each))
            for each in zip(*views, strict=True)
        )
        alike = colour[[BGR, U_FOR_V]]
        colour[[BGR, U_FOR_V]] = special.logsumexp(alike) + special.log_softmax(
            alike + np.array([0, self._gamut])
        )
        if self._is_grey:  # in which no order of colours shows
            colour = np.where(np.arange(len(colour)) == NEGATIVE, colour, colour[0])
        limit = self.kinds @ thresholds.LOUDEST
        turn, colour = ((x - x.max()).clip(-limit) for x in (turn, colour))
        return self.trust * (turn[:, None] + colour)


def _map_back(prediction: Prediction, undone: State) -> tuple[Array, Array]:
    """Return what a view says of the states of the picture as given, or NaN for nothing."""
    turns, colours = once_undone(undone)
    colour = np.where(colours == UNKNOWN, np.nan, prediction.colour[colours])
    if undone.colour == NEGATIVE:  # which may have its channels in any order
        colour[NEGATIVE] = special.logsumexp(np.delete(prediction.colour, NEGATIVE))
    return prediction.turn[turns], colour


class Observer:
    """The backbone at work on one source. It reads no image and computes no view twice."""

    def __init__(self, vision: Vision, read: Reader) -> None:
        self.vision, self._read = vision, read
        self.seen: dict[int, Observation] = {}

    def mark_seen(self, indices: Array) -> Array:
        """Mark those of these images that have had a coarse pass."""
        return np.isin(indices, [*self.seen])

    def measure_trust(self) -> float:
        """Return how far the images so far have an "up" and usual colours, from 0 to 1."""
        trust = np.mean([each.trust for each in self.seen.values()] or 0)
        return float(trust * self.measure_agreement(np.array([*self.seen])))

    def look(self, indices: Iterable[int]) -> Array:
        """Return each image's log-likelihoods after a coarse pass; zeros if it is unreadable."""
        wanted = [*map(int, indices)]
        for index, picture in self._read(sorted({*wanted} - self.seen.keys())):
            self.seen[index] = Observation(picture)
        self._show(self._get_observations(wanted), AS_IS, COARSE)
        rows = [self.seen[k].log_likelihoods if k in self.seen else 0 * PRIOR for k in wanted]
        return np.array(rows).reshape(-1, *PRIOR.shape)

    def examine(self, indices: Array, prior: Array = PRIOR) -> Array:
        """Pool the images' evidence, after a close pass with each repair that is in question."""
        self.look(indices)
        observations, tried = self._get_observations(indices), np.zeros(PRIOR.shape, bool)
        tried[:, OUT_OF_PHASE] = True  # it cannot be undone in a resized picture
        state = AS_IS
        for _ in range(MOST_VIEWS):
            self._show_closely(observations, state)
            tried[state] = True
            log_odds = self.pool(indices) + prior
            state = State.likeliest(np.where(tried, -np.inf, log_odds))
            if log_odds[state] < log_odds.max() - IN_QUESTION:
                break
        return self.pool(indices)

    def compare(self, indices: Array, state: State, closely: bool) -> Array:
        """Return each image's log-likelihood ratio of one state against none."""
        self.look(indices)
        if closely:
            for undone in {AS_IS, state} - {State(state.turn, OUT_OF_PHASE)}:
                self._show_closely(self._get_observations(indices), undone)
        return np.array([each[state] - each[AS_IS] for each in self.look(indices)])

    def pool(self, indices: Array) -> Array:
        """Return each state's log-likelihood ratio against none, if most images share one."""
        if not (observations := self._get_observations(indices)):
            return 0 * PRIOR
        rows = np.array([x.log_likelihoods - x.log_likelihoods[AS_IS] for x in observations])
        if len(observations) > FEW:
            rows = np.logaddexp(rows + np.log1p(-OUTLIERS), np.log(OUTLIERS))
        total = np.tensordot(self.compute_weights(indices), rows, 1)
        return total[:, :1] + self.measure_agreement(indices) * (total - total[:, :1])

    def measure_agreement(self, indices: Array) -> float:
        """Return how far several images agree on any way up, from 0 to 1.

        Those that have none are surfaces or specimens, whose colours may be anything. That holds
        for kinds of picture that the heads have never met, too.
        """
        if len(observations := self._get_observations(indices)) <= FEW:
            return 1.0
        turns = np.sort(np.mean([each.log_likelihoods[:, 0] for each in observations], axis=0))
        return float(np.interp(turns[-1] - turns[1], thresholds.SCENIC, (0, 1)))

    def compute_weights(self, indices: Array) -> Array:
        """Weight the images that have been seen, so that near copies count as one.

        The weights sum to the effective number of independent images.
        """
        gists = np.array(
            [x.predictions[AS_IS, COARSE].gist for x in self._get_observations(indices)]
        )
        if not len(gists):
            return gists
        return 1 / np.interp(np.inner(gists, gists), *thresholds.SHARED_ERROR).sum(axis=-1)

    def _get_observations(self, indices: Iterable[int]) -> list[Observation]:
        return [self.seen[k] for k in dict.fromkeys(map(int, indices)) if k in self.seen]

    def _show_closely(self, observations: list[Observation], undone: State) -> None:
        largest = CLOSEST if len(observations) <= FEW else CLOSE
        for side in {len(each.picture) for each in observations}:
            alike = [each for each in observations if len(each.picture) == side]
            self._show(alike, undone, min(side, largest))

    def _show(self, observations: list[Observation], undone: State, side: int) -> None:
        new = [each for each in observations if (undone, side) not in each.predictions]
        views = [undone.undo(square(each.picture, side)) for each in new]
        for observation, prediction in zip(new, self.vision.predict(views), strict=True):
            observation.add(prediction, undone, side)
