"""What the backbone sees: stretches that share a turn or false colours, and single such images."""

from dataclasses import dataclass, field, replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.decision import rarity
from ungarble.diagnosis.evidence.vision.panel import IN_QUESTION, Panel
from ungarble.diagnosis.evidence.vision.states import AS_IS, PRIOR, State
from ungarble.diagnosis.evidence.vision.survey import evenly, survey
from ungarble.diagnosis.sight.lineup import Lineup
from ungarble.diagnosis.sight.strays import chances_clean

FEW = 32  # up to so many images are always judged one by one
FEWEST = 3  # images in a stretch; and single ones in a larger set, for the others to be looked at
SAMPLE, EXAMINED = 16, 192  # images that get a close look: of one stretch, and of all
MOST_SINGLES = 1000
SCATTERED = 0.05  # the share of the glances that differ, from which images are judged one by one

UNSEEN_PARTS = "The backbone saw no image of {:,} subfolders that look like the rest of the set."
UNSEEN_IMAGES = "Scattered images are turned or in false colours, and {:,} were not checked for it."


@dataclass(frozen=True)
class Sighting:
    members: Array
    odds: Array  # of each state, against none
    parts: list[Array] = field(default_factory=list)
    """The members that surely lie in the stretch, by subfolder. A single image has none."""

    @property
    def state(self) -> State:
        """The likeliest fault."""
        return State.likeliest(np.where(PRIOR < 0, self.odds, -np.inf))


def find_sightings(panel: Panel, lineup: Lineup) -> tuple[list[Sighting], list[str]]:
    """Also says what was left unchecked."""
    order = lineup.order
    found = survey(lineup.parts, lineup.suspicion, lambda positions: panel.glance(order[positions]))
    stretches = sorted((x for x in found.stretches if len(x) >= FEWEST), key=len, reverse=True)
    size, sightings = int(np.clip(EXAMINED // (len(stretches) or 1), FEWEST, SAMPLE)), []
    for rank, positions in enumerate(stretches):
        members, prior = order[positions], _prior(len(positions) / len(order))
        odds = panel.pooled(members) + prior
        if rank * size < EXAMINED and _margin(odds) > -IN_QUESTION / 2:
            panel.examine(sample(members, size), prior)
            odds = panel.pooled(members) + prior
        if _margin(odds) > np.interp(panel.weights(members).sum(), *thresholds.SEEN_IN_STRETCH):
            sure = positions[found.chances[positions] > thresholds.IN_RUN]
            parts = np.split(order[sure], np.unique(np.searchsorted(sure, lineup.parts)))
            sightings.append(Sighting(np.sort(members), odds, [x for x in parts if len(x)]))
    sightings = [_without_strays(panel, each) for each in sightings]
    sightings = [each for each in sightings if len(each.members)]
    rest = np.setdiff1d(order, np.concatenate([order[:0], *(each.members for each in sightings)]))
    singles, left = _singles(panel, rest, len(order) <= FEW)
    unseen = lineup.parts_within(np.setdiff1d(rest, [*panel.heard]))
    notes = [UNSEEN_PARTS.format(unseen)] * bool(unseen)
    return [*sightings, *singles], notes + [UNSEEN_IMAGES.format(left)] * bool(left)


def sample(indices: Array, count: int) -> Array:
    return indices[evenly(0, len(indices), count)] if len(indices) else indices


def _without_strays(panel: Panel, sighting: Sighting) -> Sighting:
    """All of its members are asked, if those that have been seen show that some are clean."""
    members = sighting.members
    asked = members[np.isin(members, [*panel.heard])]
    if (chances := chances_clean(panel, members, asked, sighting.state)).mean() > SCATTERED:
        asked = np.union1d(asked, sample(members, MOST_SINGLES))
        chances = chances_clean(panel, members, asked, sighting.state)
    return replace(sighting, members=members[chances < thresholds.STRAY])


def _singles(panel: Panel, indices: Array, few: bool) -> tuple[list[Sighting], int]:
    """Images with a fault of their own, and the number that should have been looked at too."""
    if few:
        return _judged(panel, indices, -IN_QUESTION), 0
    glanced = indices[np.isin(indices, [*panel.heard])]
    leads = sum(_margin(each + PRIOR) > 0 for each in panel.glance(glanced))
    found = _judged(panel, glanced, 0) if leads >= max(FEWEST, SCATTERED * len(glanced)) else []
    if panel.weights(np.array([each.members[0] for each in found])).sum() <= FEWEST - 1:
        return [], 0
    asked = np.union1d(glanced, sample(indices, MOST_SINGLES))
    return _judged(panel, asked, -IN_QUESTION / 2), len(indices) - len(asked)


def _judged(panel: Panel, indices: Array, least: float) -> list[Sighting]:
    """Those whose odds at a glance are over `least` get a close look.

    The more images there are, and the fewer of them with a fault, the more each must show.
    """
    glances, scenic = panel.glance(indices), panel.scenic(indices) > 0.5
    prior = PRIOR if scenic else np.where(np.arange(PRIOR.shape[1]), -np.inf, PRIOR)
    leads = indices[[_margin(each + prior) > least for each in glances]]
    found = [Sighting(one, panel.examine(one, prior) + prior) for one in leads[:, None]]
    found.sort(key=lambda each: -_margin(each.odds))
    shares = np.arange(1, len(found) + 1) / max(len(indices), 1)
    needed = thresholds.SEEN - thresholds.CROWDING * np.log(shares)
    passed = np.flatnonzero([_margin(each.odds) for each in found] > needed)
    return found[: passed.max(initial=-1) + 1]


def _prior(share: float) -> Array:
    return PRIOR + rarity(share) * (PRIOR < 0)


def _margin(odds: Array) -> float:
    """By how much the likeliest fault beats none."""
    return float(odds.ravel()[1:].max() - odds[AS_IS])
