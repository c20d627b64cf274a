"""Which images join a cause that others have shown, and what then becomes of its verdict."""

import numpy as np

import ungarble
from tests.planted import EXACT, scramble
from ungarble.demo.garbled import cifar
from ungarble.diagnosis.faults import scaling
from ungarble.diagnosis.steps import assign
from ungarble.diagnosis.steps.discover import seeds, strays


def test_an_image_unlike_the_members_of_a_rare_cause_needs_more():
    """The odds are those of patches among a million thumbnails, and of crops of a woven cloth."""
    odds, suits = np.repeat([[14.5, 11.2, 10.7], [7.6, 2.9, 0.3]], [190, 10, 38], axis=1)
    fits = assign.Fits(np.arange(len(odds)), odds, odds, suits)
    assert np.flatnonzero(assign._joining(fits, 10**6)).tolist() == [*range(200)]
    assert assign._joining(fits, 500).all()


def test_a_cause_that_one_image_showed_is_decided_by_its_members(monkeypatch):
    images = cifar()[:300]
    images[:40] = [*map(EXACT["interlaced"][1], images[:40])]
    monkeypatch.setattr(seeds, "PEER_SAMPLES", 0)  # so that each seed is heard alone
    (group,) = ungarble.scan(images).groups
    monkeypatch.setattr(strays, "STRAYS", 0)
    (unheard,) = ungarble.scan(images).groups
    assert (group.indices.tolist(), group.repair) == ([*range(40)], "exact")
    assert 1 - group.confidence < (1 - unheard.confidence) / 2


def test_a_shuffled_picture_with_black_and_white_is_not_taken_for_a_rescaled_one():
    images = scramble(cifar(), 0)
    marked = np.isin(scaling.signatures(images), (scaling.RESCALED, scaling.AT_BOTH_ENDS))
    assert marked.any()
    chosen = images[marked | (np.arange(len(images)) < 60)]
    assert [(g.fault, g.count) for g in ungarble.scan(chosen).groups] == [
        ("permutation", len(chosen))
    ]
