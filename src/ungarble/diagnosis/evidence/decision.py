"""The decision: fitted trees that turn evidence into odds.

It has two stages. The first gives the odds that a repair is the right one for one image. The
second pools the images that it fits, holds it against its rivals, and gives the odds that they are
damaged, that the repair mends them, and that it does so exactly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.record import FIELDS, Evidence
from ungarble.diagnosis.thresholds import FOUNDER, RAREST, RARITY, THIS_FAULT
from ungarble.models import model

GAIN, STATEMENT = FIELDS.index("gain"), FIELDS.index("statement")
NO_GAIN = -20.0  # the odds of a repair that saves nothing
HEARD, FIRM = -3.0, 1.0  # the range of the odds from which an image speaks for its group


class Pooled(NamedTuple):
    """What the images that a repair fits say of it together, and of its best rival."""

    members: float
    share: float  # of the images that it was tried on
    median_odds: float
    best_odds: float
    total_odds: float
    net_gain: float  # their bits, less those of stating the repair
    lead: float  # bits, over the rival that saves most on them
    lead_share: float  # of their gain
    lead_spread: float  # in roots of their gain
    preferring: float  # the share of them that gain more than under that rival
    rival_statement: float  # less its own
    rival_odds: float  # likewise
    plausible_lead_share: float  # over the rivals that the first stage finds as likely
    plausible_lead_spread: float


@dataclass(frozen=True)
class Decision:
    """The outcome for one hypothesis. Odds are natural logarithms."""

    damaged: float  # the odds that its images are damaged
    mends: float  # if they are, that the repair undoes most of it
    exact: float  # and that it gives the very samples
    members: Array  # those images, among the ones that it was tried on
    founders: Array  # of those, the ones that it fits best
    suits: Array  # the first stage's odds for each image that it was tried on
    rival: int | None  # the other hypothesis that saves most on them
    evidence: Evidence[float]  # their median


def image_odds(evidence: Array) -> Array:
    """For (..., FIELDS) evidence, the odds that the repair is right for that image."""
    odds = np.full(evidence.shape[:-1], NO_GAIN, np.float32)
    if (gaining := evidence[..., GAIN] > 0).any():
        odds[gaining] = model("image").run(None, {"rows": evidence[gaining]})[0][:, 0]
    return odds


def membership(evidence: Array) -> Array:
    """For rows of evidence for a known cause: the log ratio by which each is likelier for an image
    with that fault than for a clean one. NO_GAIN where another fault explains it as well."""
    if not len(evidence):
        return np.zeros(0)
    over_clean, over_others = model("member").run(None, {"rows": evidence})[0].T
    return np.where(over_others > THIS_FAULT, over_clean, NO_GAIN)


def decide(evidence: Array) -> list[Decision]:
    """Decide on hypotheses that give different samples, from (hypotheses, images, FIELDS).

    Each must save bits on at least one image.
    """
    each_image = image_odds(evidence)
    rows, members, rivals = pool(evidence, each_image)
    return [
        Decision(
            damaged,
            mends,
            exact,
            members[k],
            np.flatnonzero(each_image[k] >= min(each_image[k].max(), FOUNDER)),
            each_image[k],
            rivals[k],
            Evidence(*rows[k, len(Pooled._fields) :].tolist()),
        )
        for k, (damaged, mends, exact) in enumerate(
            model("group").run(None, {"rows": rows})[0].tolist()
        )
    ]


def pool(evidence: Array, odds: Array) -> tuple[Array, list[Array], list[int | None]]:
    """For each hypothesis: its row for the second stage, its members, and its best rival."""
    gains = np.nan_to_num(evidence[..., GAIN])
    statements = np.fmax.reduce(evidence[..., STATEMENT], axis=1)
    rows, members, rivals = [], [], list[int | None]()
    for k, own in enumerate(odds):
        fitting = np.flatnonzero(own >= min(np.clip(own.max() - 4, HEARD, FIRM), own.max()))
        totals, typical = gains[:, fitting].sum(axis=1), np.median(odds[:, fitting], axis=1)
        others = np.where(np.arange(len(odds)) == k, 0, totals)
        rival, total = int(others.argmax()), totals[k]
        lead, contested = total - others[rival], others[rival] > 0
        plausible_lead = total - (others * (typical > typical[k] - 3)).max()
        pooled = Pooled(
            members=len(fitting),
            share=len(fitting) / len(own),
            median_odds=typical[k],
            best_odds=own.max(),
            total_odds=own[fitting].sum(),
            net_gain=total - statements[k],
            lead=lead,
            lead_share=lead / total,
            lead_spread=lead / total**0.5,
            preferring=(gains[k, fitting] > gains[rival, fitting]).mean() if contested else 1,
            rival_statement=statements[rival] - statements[k] if contested else np.nan,
            rival_odds=typical[rival] - typical[k] if contested else NO_GAIN,
            plausible_lead_share=plausible_lead / total,
            plausible_lead_spread=plausible_lead / total**0.5,
        )
        rows.append([*pooled, *np.median(evidence[k, fitting], axis=0)])
        members.append(fitting)
        rivals.append(rival if contested else None)
    return np.array(rows, np.float32), members, rivals


def best(damaged: Array, mends: Array, exact: Array) -> int:
    """Of rival hypotheses with these odds, the one that is likeliest to mend, and to be exact."""
    surprises = np.logaddexp(0, -np.array([damaged, mends, exact]))
    return int(np.argmin(np.array([0.5, 1, 0.5]) @ surprises))


def rarity(share: float) -> float:
    """What is added to the odds of damage, for images that are this share of their set."""
    return RARITY * float(np.log(max(share, RAREST)))
