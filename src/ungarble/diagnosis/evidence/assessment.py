"""Fitted trees that condense the evidence for a repair into log-odds.

They have two stages. The first gives the log-odds that a repair is the right one for one image.
The second pools the images that it fits, holds it against its rivals, and gives the log-odds that
they are damaged, that the repair restores them, and that it does so exactly. The evidence means
the same for every family, so the trees need no refit for a new one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.record import FIELDS, Evidence
from ungarble.diagnosis.thresholds import FOUNDER, THIS_FAULT
from ungarble.models import model

GAIN, STATEMENT = FIELDS.index("gain"), FIELDS.index("statement")
NO_GAIN = -20.0  # the log-odds of a repair that saves nothing
POOLED = (-3.0, 1.0)  # the range of the log-odds from which an image is pooled with the best one


class Pooled(NamedTuple):
    """Statistics over the images that a repair fits, for it and for its best rival."""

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
class Assessment:
    """The log-odds of one hypothesis.

    Attributes:
        damaged: That its members are damaged.
        repairs: If they are, that it restores nine samples in ten.
        exact: Likewise, that it restores every sample.
        members: The images that it fits, among those that it was tried on.
        founders: The members that it fits best.
        suits: For each image that it was tried on, that it is the right repair.
        evidence: The median over its members.
    """

    damaged: float
    repairs: float
    exact: float
    members: Array
    founders: Array
    suits: Array
    evidence: Evidence[float]


def assess(evidence: Array) -> list[Assessment]:
    """Assess hypotheses that give different samples, from (hypotheses, images, FIELDS).

    Each must save bits on at least one image.
    """
    suits = assess_images(evidence)
    rows, members = pool(evidence, suits)
    log_odds = model("group").run(None, {"rows": rows})[0]
    log_odds[:, 2] = share_odds(log_odds[:, 2])
    log_odds[:, 1] = log_odds[:, 1:].max(axis=1)  # a repair that is exact also restores
    return [
        Assessment(
            damaged,
            repairs,
            exact,
            members[k],
            np.flatnonzero(suits[k] >= min(suits[k].max(), FOUNDER)),
            suits[k],
            Evidence(*rows[k, len(Pooled._fields) :].tolist()),
        )
        for k, (damaged, repairs, exact) in enumerate(log_odds.tolist())
    ]


def share_odds(log_odds: Array) -> Array:
    """Turn the log-odds that rivals got singly into those given that one at most is right."""
    others = np.where(np.eye(len(log_odds), dtype=bool), 0, log_odds)  # 0 stands for none of them
    return log_odds - np.logaddexp.reduce(others, axis=1)


def assess_images(evidence: Array) -> Array:
    """Return the log-odds that a repair is right for an image, from (..., FIELDS) evidence."""
    log_odds = np.full(evidence.shape[:-1], NO_GAIN, np.float32)
    if (gaining := evidence[..., GAIN] > 0).any():
        log_odds[gaining] = model("image").run(None, {"rows": evidence[gaining]})[0][:, 0]
    return log_odds


def assess_membership(evidence: Array, suits: Array) -> Array:
    """Return the log likelihood ratio of an image with a known fault to a clean one, for each row.

    `suits` are the log-odds of the first stage. The result is NO_GAIN where another fault explains
    the evidence as well.
    """
    if not len(evidence):
        return np.zeros(0)
    rows = np.column_stack([evidence, suits])
    over_clean, over_others = model("member").run(None, {"rows": rows})[0].T
    return np.where(over_others > THIS_FAULT, over_clean, NO_GAIN)


def pool(evidence: Array, suits: Array) -> tuple[Array, list[Array]]:
    """Return each hypothesis's row for the second stage, and the images that were pooled in it."""
    gains = np.nan_to_num(evidence[..., GAIN])
    statements = np.fmax.reduce(evidence[..., STATEMENT], axis=1)
    rows, members = [], []
    for k, own in enumerate(suits):
        fitting = np.flatnonzero(own >= min(np.clip(own.max() - 4, *POOLED), own.max()))
        totals, typical = gains[:, fitting].sum(axis=1), np.median(suits[:, fitting], axis=1)
        others = np.where(np.arange(len(suits)) == k, 0, totals)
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
    return np.array(rows, np.float32), members


def pick_best(log_odds: Array) -> int:
    """Pick the rival that is likeliest to restore, from rows of `damaged`, `repairs`, `exact`."""
    return int(np.argmin(np.logaddexp(0, -log_odds) @ [0.5, 1, 0.5]))
