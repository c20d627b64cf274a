"""Gather the evidence for rival repairs, and choose the one that the fitted trees prefer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array
from ungarble._threads import map_large
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.decision import is_worth_reporting
from ungarble.diagnosis.evidence.assessment import NO_GAIN, Assessment, assess, pick_best
from ungarble.diagnosis.evidence.extractor import WITH_EVIDENCE, Extractor
from ungarble.diagnosis.evidence.record import FIELDS
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.search.gains import measure_gains, measure_net_gain
from ungarble.diagnosis.search.shortlist import NEAR_RIVAL
from ungarble.transforms import InView

PARTLY_GARBLED = "a part of the repaired picture still looks garbled"
AS_SIMPLE = 16  # bits by which a near rival may be longer to state


@dataclass(frozen=True)
class Cause:
    """A hypothesis, its assessment, and its near rivals, the closest first."""

    hypothesis: Hypothesis
    assessment: Assessment
    rivals: tuple[Hypothesis, ...] = ()

    @property
    def is_firm(self) -> bool:
        """Tell whether its images count as damaged, if enough of the set has it."""
        return self.assessment.damaged > thresholds.APPLIED

    @property
    def is_sure(self) -> bool:
        """Tell whether nothing casts doubt on any sample of its repair."""
        return self.assessment.exact >= thresholds.EXACT and not self.hypothesis.doubt


def gather_evidence(hypotheses: Sequence[Hypothesis], extractors: Sequence[Extractor]) -> Array:
    """Return (hypotheses, images, FIELDS), with NaN for an image that a repair saves nothing on."""

    def tabulate(hypothesis: Hypothesis) -> Array:
        gains = measure_gains(hypothesis, extractors)
        rows = np.full((len(gains), len(FIELDS)), np.nan, np.float32)
        rows[gains > 0] = np.concatenate([each.extract(hypothesis) for each in extractors])
        return rows

    samples = WITH_EVIDENCE * extractors[0].images.size
    return np.stack(list(map_large(tabulate, hypotheses, samples)))


def choose(hypotheses: Sequence[Hypothesis], extractors: Sequence[Extractor]) -> Cause | None:
    """Return the best of rival hypotheses, unless the decision would not report it in any set."""
    hypotheses = [each for each in hypotheses if measure_gains(each, extractors).any()]
    if not hypotheses:
        return None
    assessments = assess(gather_evidence(hypotheses, extractors))
    totals = np.array([measure_net_gain(each, extractors) for each in hypotheses])
    for k in np.flatnonzero(totals > totals.max() - thresholds.CLEAR_SHARE * abs(totals.max())):
        assessments[k] = _use_own_odds(hypotheses[k], assessments[k], extractors[0])
    winner = pick_best(np.array([(each.damaged, each.repairs, each.exact) for each in assessments]))
    hypothesis, assessment = hypotheses[winner], assessments[winner]
    if not is_worth_reporting(assessment.damaged, assessment.repairs, bool(hypothesis.caveat)):
        return None
    gains = np.array([measure_gains(x, extractors)[assessment.members].sum() for x in hypotheses])
    shares = gains / gains[winner]
    others = [k for k in np.argsort(-shares, kind="stable") if k != winner and shares[k] > 0]
    longest = hypothesis.transform.bits + AS_SIMPLE
    near = (hypotheses[k] for k in others if shares[k] > NEAR_RIVAL)
    rivals = tuple(each for each in near if each.transform.bits < longest)
    words = _describe_next(hypothesis, hypotheses[others[0]], shares[others[0]]) if others else ""
    cause = Cause(replace(hypothesis, rival=words), assessment, rivals)
    return _inspect_repair(cause, extractors[0]) if cause.is_firm else cause


def _use_own_odds(hypothesis: Hypothesis, assessment: Assessment, query: Extractor) -> Assessment:
    """Take a family's own log-odds, unless both the trees and the map find the image clean.

    The common evidence sums over all seams, so it cannot tell a jigsaw that is solved from one in
    which a few tiles of hundreds are wrong.
    """
    if not (own := hypothesis.own_odds):
        return assessment
    if assessment.damaged < thresholds.LOOK_ALIKE and query.map_odds < thresholds.GARBLED:
        return assessment
    damaged, exact = (
        max(assessment.damaged, own.damaged),
        NO_GAIN if hypothesis.doubt else own.repairs,
    )
    return replace(assessment, damaged=damaged, repairs=own.repairs, exact=exact)


def _inspect_repair(cause: Cause, query: Extractor) -> Cause:
    """Doubt a repair whose result the map finds garbled.

    If no other image speaks for it, it is at most as likely to restore as that result is clean.
    """
    hypothesis, assessment = cause.hypothesis, cause.assessment
    if query.lossy or hypothesis.transform.loss or not query.gains(hypothesis)[0]:
        return cause
    if (repaired := query.undo(hypothesis.transform)).map_odds < thresholds.GARBLED:
        return cause
    if isinstance(hypothesis.transform, InView):  # the seam round a region may be in the original
        repaired = repaired.present(hypothesis.transform.view)
    if len(assessment.members) == 1 and repaired.map_odds >= thresholds.GARBLED:
        repairs = np.clip(-repaired.map_odds, thresholds.REPAIRS, assessment.repairs)
        assessment = replace(assessment, repairs=float(repairs))
    return Cause(replace(hypothesis, doubt=PARTLY_GARBLED), assessment, cause.rivals)


def _describe_next(hypothesis: Hypothesis, rival: Hypothesis, share: float) -> str:
    words = rival.transform.describe()
    if words == hypothesis.transform.describe():
        return f"another repair of this kind, which saves {share:.0%} as many bits"
    return f"that {words}; its repair saves {share:.0%} as many bits"
