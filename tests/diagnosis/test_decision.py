"""One module turns evidence into a verdict and a confidence, whoever proposed the candidate."""

import ast
from pathlib import Path

import numpy as np
import pytest

import ungarble
from tests.real import cifar, snapshots
from ungarble import diagnosis
from ungarble.datasets.collections import open_plain
from ungarble.diagnosis import decision, thresholds
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.steps.score import score
from ungarble.execution.workers import Workers
from ungarble.transforms import Roll, Stride

WORKERS = Workers(lambda *_: None)
ROLL = Hypothesis(Roll(1, 2))


def decide(scope="repair", count=20, **fields):
    scores = score(open_plain(cifar()[:20]), WORKERS)
    return decision.decide([Candidate(np.arange(count), scope, **fields)], scores, WORKERS)


@pytest.mark.parametrize("scope", ["repair", "values", "axes", "run"])
@pytest.mark.parametrize(
    ("fields", "verdicts"),
    [
        ({"damaged": 9}, ["exact"]),
        ({"damaged": 9, "exact": thresholds.EXACT - 0.1}, ["estimated"]),
        ({"damaged": 9, "repairs": thresholds.SURELY_REPAIRS - 0.1}, ["suspected"]),
        ({"damaged": 9, "repairs": thresholds.REPAIRS - 0.1}, []),
        ({"damaged": 9, "caveat": "it may be meant"}, ["suspected"]),
        ({"damaged": thresholds.APPLIED - 0.1}, ["suspected"]),
        ({"damaged": thresholds.SUSPECTED - 0.1}, []),
    ],
)
def test_the_same_evidence_gives_the_same_verdict_in_every_scope(scope, fields, verdicts):
    assert [group.repair for group in decide(scope, hypothesis=ROLL, **fields)] == verdicts


def test_a_repair_that_destroys_samples_needs_more_evidence():
    log_odds = (thresholds.APPLIED + thresholds.APPLIED_WITH_LOSS) / 2
    faults = (ROLL, Hypothesis(Stride(3)))
    groups = [decide(damaged=log_odds, hypothesis=each)[0] for each in faults]
    assert [group.repair for group in groups] == ["exact", "suspected"]


def test_a_rare_repair_is_less_sure_than_a_common_one():
    (rare,), (common,) = (decide(count=count, damaged=4, hypothesis=ROLL) for count in (1, 20))
    assert (rare.repair, common.repair) == ("suspected", "exact")
    assert rare.confidence < common.confidence < 1


def test_what_nothing_calibrated_has_no_confidence():
    (group,) = decide(None, oddity="pattern")
    assert (group.repair, group.confidence) == ("none", None)


def test_only_the_decision_and_the_reader_of_saved_findings_make_groups():
    root, makers = Path(diagnosis.__file__).parent, set()
    for path in root.rglob("*.py"):
        calls = (n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.Call))
        for call in calls:
            if ast.unparse(call.func) == "Group" or "confidence" in (k.arg for k in call.keywords):
                makers.add(path.relative_to(root).as_posix())
    assert makers == {"decision.py", "findings/storage.py"}


@pytest.mark.parametrize("key", [0x5A, 0xA5, 0x3C, 0xC3])
def test_a_mask_is_named_and_never_wrongly_applied(key):
    for picture in snapshots()[:3]:
        findings = ungarble.scan(images := [picture ^ np.uint8(key)])
        (group,), (repaired,) = findings.groups, ungarble.repair(images, findings)
        assert (group.fault, group.repair) in [("bits", "suspected"), ("bits", "estimated")]
        assert np.array_equal(repaired, picture if group.repair == "estimated" else images[0])
