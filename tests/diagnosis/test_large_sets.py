"""Among very many images, a rare fault must be found, and a rare accident must not pass for it."""

import numpy as np
import pytest

from tests.planted import EXACT
from tests.real import cifar
from ungarble._core import silent
from ungarble.datasets import Hints
from ungarble.diagnosis import revision
from ungarble.diagnosis.casework import Casework
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.scanning import open_inputs
from ungarble.diagnosis.sifting import sift
from ungarble.diagnosis.survey import survey
from ungarble.diagnosis.workers import Workers
from ungarble.transforms import FftShift, FieldSwap, Interlace, Layout, Roll

PATCHES = Layout("h1 w1 h2 w2 c", (0, 0, 8, 8, 0))


def weaves(count):
    """Cloth that is nearly too fine for its pixels, under uneven light."""
    rng, (y, x) = np.random.default_rng(0), np.indices((32, 32))
    down, across = rng.uniform(1, 3, (2, count, 1, 1))
    threads = np.sin(down * y + across * x)[..., None] * rng.uniform(20, 60, (count, 1, 1, 1))
    light = 100 + cifar()[rng.integers(len(cifar()), size=count)] / 8
    return (light + threads + rng.normal(0, 2, threads.shape)).round().astype(np.uint8)


def damaged(name, images):
    return np.stack([EXACT[name][1](image) for image in images])


def case_of(images, *transforms):
    workers = Workers(silent)
    case = Casework(survey(open_inputs(images, None, Hints(), {})[0], workers), workers)
    case.grows_by(lambda: case.causes.extend(map(Cause, transforms)))
    return case


def test_sifting_finds_a_few_damaged_images_behind_many_odd_ones():
    images = cifar()[np.random.default_rng(0).integers(len(cifar()), size=6000)]
    images[:60], images[60:80] = weaves(60), damaged("planar as interleaved", images[60:80])
    found = sift(case_of(images))
    assert len(found) >= 5
    assert set(found) <= set(range(60, 80))


@pytest.mark.parametrize("fault", [FieldSwap(), Interlace(), FftShift(), PATCHES])
def test_a_fine_weave_joins_no_group(fault):
    members = case_of(np.concatenate([weaves(300), fault.apply(cifar()[:40])]), fault).members(0)
    assert (members.min() >= 300, len(members) >= 39) == (True, True)


def test_a_near_miss_is_replaced_once_its_images_are_known():
    case = case_of(damaged("roll", cifar()[:60]), Roll(12, -13))
    assert case.grows_by(lambda: revision.refit(case))
    assert case.causes[-1].transform == Roll(11, -13)
    assert (len(case.members(0)), len(case.members(1)) > 57) == (0, True)


def test_a_splinter_of_a_large_group_is_not_called_exact():
    parts = [Roll(11, -13).apply(cifar()[:90]), Roll(12, -13).apply(cifar()[90:94])]
    images = np.concatenate([*parts, FieldSwap().apply(cifar()[94:98])])
    case = case_of(images, Roll(11, -13), Roll(12, -13), FieldSwap())
    revision.doubt_splinters(case)
    assert [bool(cause.doubt) for cause in case.causes] == [False, True, False]


def test_a_rare_group_lets_go_of_an_image_that_hardly_gains(monkeypatch):
    case = case_of(np.concatenate([FieldSwap().apply(cifar()[:9]), cifar()[:91]]), FieldSwap())
    case.merits[4] = 20
    assert not len(revision.release_strays(case))
    monkeypatch.setattr(revision, "RARE", 10)
    assert revision.release_strays(case).tolist() == [4]
    assert case.members(0).tolist() == [0, 1, 2, 3, 5, 6, 7, 8]
