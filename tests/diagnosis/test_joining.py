"""Which images join a cause that others have shown, and what then becomes of its verdict."""

import numpy as np
import pytest

import ungarble
from tests.planted import EXACT, scramble
from ungarble.demo.garbled import cifar
from ungarble.diagnosis.faults import scaling
from ungarble.diagnosis.steps import assign
from ungarble.diagnosis.steps.discover import queries, reassess


@pytest.mark.parametrize(
    ("odds", "suits", "counts"),
    [
        ([14.5, 12.5, 10.7], [7.6, 4.3, 0.3], [190, 10, 38]),
        ([13.3, 11.6, 11.4, 6.0], [7.2, 3.5, 2.5, 0.0], [190, 10, 16, 2000]),
    ],
    ids=["patches", "interlace"],
)
def test_an_image_unlike_the_members_of_a_rare_cause_needs_more(odds, suits, counts):
    """The odds are those of 200 members in a million thumbnails, and of a woven cloth's crops."""
    odds, suits = np.repeat([odds, suits], counts, axis=1)
    fits = assign.Fits(np.arange(len(odds)), odds, odds, suits)
    assert np.flatnonzero(assign._mark_joining(fits, 10**6)).tolist() == [*range(200)]
    assert assign._mark_joining(fits, 2 * len(odds)).all()


def test_a_cause_that_one_image_showed_is_decided_by_its_members(monkeypatch):
    images = cifar()[:300]
    images[:40] = [*map(EXACT["interlaced"][1], images[:40])]
    monkeypatch.setattr(queries, "PEER_SAMPLES", 0)  # so that each query is assessed alone
    (group,) = ungarble.scan(images).groups
    monkeypatch.setattr(reassess, "FEW", 0)
    (alone,) = ungarble.scan(images).groups
    assert (group.indices.tolist(), group.repair) == ([*range(40)], "exact")
    assert group.log_odds > alone.log_odds + np.log(2)


def test_a_shuffled_picture_with_black_and_white_is_not_taken_for_a_rescaled_one():
    images = scramble(cifar(), 0)
    marked = np.isin(scaling.signatures(images), (scaling.RESCALED, scaling.AT_BOTH_ENDS))
    assert marked.any()
    chosen = images[marked | (np.arange(len(images)) < 60)]
    assert [(g.fault, g.count) for g in ungarble.scan(chosen).groups] == [
        ("permutation", len(chosen))
    ]
