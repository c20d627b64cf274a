"""What every family of faults promises."""

from contextlib import suppress

import numpy as np
import pytest
from skimage import data as samples

from tests.planted import placed
from tests.real import cifar, frozen
from ungarble.diagnosis.evidence.detector import detect, families
from ungarble.diagnosis.hypothesis import Suspects
from ungarble.diagnosis.registry import registered
from ungarble.transforms import Mismatch

PICTURE = frozen(samples.chelsea()[None, ::2, ::2][:, :112, :160].copy())
every = pytest.mark.parametrize("fault", registered(), ids=lambda fault: fault.name)


def is_right(hypothesis, planted):
    with suppress(Mismatch):
        repaired, true = (
            each.undo(planted.damaged) for each in (hypothesis.transform, planted.transform)
        )
        turned = (repaired, repaired.swapaxes(1, 2))
        least = 0.95 if planted.transform.kind == "rolled-lines" else 1  # each line is a guess
        return any(each.shape == true.shape and placed(each, true) >= least for each in turned)


@every
@pytest.mark.slow
def test_a_family_proposes_most_of_what_it_plants(fault):
    rng, found = np.random.default_rng(0), []
    images, draws = (cifar()[:60, :16, :16], 5) if fault.works_on == "group" else (PICTURE, 12)
    for _ in range(draws):
        planted = fault.plant(images, rng)
        proposals = fault.propose(Suspects(list(planted.damaged)))
        found.append(any(is_right(each, planted) for each in proposals))
    assert np.mean(found) >= 0.6


@pytest.mark.parametrize("family", families()[:-2])
def test_the_detector_sees_each_family_that_it_was_trained_on(family):
    (fault,) = (each for each in registered() if each.name == family)
    rng = np.random.default_rng(0)
    seen = [detect(fault.plant(PICTURE, rng).damaged) for _ in range(20)]
    assert np.median([each.log_odds for each in seen]) > 3 > -3 > detect(PICTURE).log_odds
    assert np.median([each.belief(family) for each in seen]) > np.log(0.5)


@pytest.mark.parametrize(
    "store",
    [
        lambda x: x[..., :1],
        lambda x: np.concatenate([x, np.full_like(x[..., :1], 255)], axis=3),
        lambda x: np.concatenate([x, x // 2, x // 3], axis=3),
        lambda x: x.astype("u2") * 16,
        lambda x: (x.astype("f4") - 120) / 60,
    ],
)
def test_the_detector_takes_any_channels_and_type(store):
    images = store(cifar()[:50])
    interlaced = np.concatenate(
        [images[:, ::4], images[:, 1::4], images[:, 2::4], images[:, 3::4]], axis=1
    )
    assert np.mean(detect(images).log_odds < 0) > 0.9
    assert np.mean(detect(interlaced).log_odds > 0) > 0.9
