"""Among very many images, a rare fault must be found, and a rare accident must not pass for it."""

import numpy as np
import pytest

import ungarble
from tests.planted import EXACT
from tests.real import cifar
from ungarble.transforms import FieldSwap, Layout, Roll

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


@pytest.mark.slow
def test_a_few_damaged_images_are_found_behind_many_odd_ones():
    images = cifar()[np.random.default_rng(0).integers(len(cifar()), size=6000)]
    images[:60], images[60:80] = weaves(60), damaged("planar as interleaved", images[60:80])
    (group,) = (group for group in ungarble.scan(images).groups if group.transform)
    assert (group.indices.tolist(), group.repair) == (list(range(60, 80)), "exact")


@pytest.mark.parametrize("fault", [FieldSwap(), PATCHES])
@pytest.mark.slow
def test_a_fine_weave_joins_no_group(fault):
    group = ungarble.scan(np.concatenate([weaves(300), fault.apply(cifar()[:40])])).groups[0]
    assert (group.transform, group.indices.min() >= 300, group.count >= 38) == (fault, True, True)


def test_a_group_of_small_images_places_its_seam_exactly():
    (group,) = ungarble.scan(damaged("roll", cifar()[:60])).groups
    assert (group.transform, group.repair, group.count > 57) == (Roll(11, -13), "exact", True)


def test_a_few_images_beside_a_large_group_are_not_given_a_near_miss_of_its_fault():
    parts = [Roll(11, -13).apply(cifar()[:90]), Roll(13, -13).apply(cifar()[90:94])]
    findings = ungarble.scan(images := np.concatenate(parts))
    wrong = (ungarble.repair(images, findings) != cifar()[:94]).any(axis=(1, 2, 3))
    assert not any(
        wrong[group.indices].any() for group in findings.groups if group.repair == "exact"
    )
