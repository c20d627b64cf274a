"""A clean image is never changed."""

import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

import ungarble
from tests import foreign, regular, unusual
from tests.real import SETS, bundled, cifar, large
from ungarble.diagnosis.faults.overlays import find_overlays


def repairs(findings):
    return [group.summary for group in findings.groups if group.repair not in ("none", "suspected")]


@pytest.mark.parametrize("make", regular.KINDS)
@pytest.mark.slow
def test_regular_pictures_are_left_alone(make):
    assert repairs(ungarble.scan([make(np.random.default_rng(seed)) for seed in range(6)])) == []


@pytest.mark.parametrize("make", unusual.SETS)
@pytest.mark.slow
def test_maps_and_signals_that_resemble_a_fault_are_left_alone(make):
    pictures = np.stack([Image.fromarray(x).resize((64, 64)) for x in cifar()[:60]])
    assert repairs(ungarble.scan(make(np.random.default_rng(0), pictures))) == []


@pytest.mark.parametrize("name", ["mnist", "fashion"])
@pytest.mark.slow
def test_classes_in_order_raise_nothing(name):
    """But for one striped dress, whose rows the detector takes for garbled."""
    groups = ungarble.scan(bundled(name)[np.argsort(bundled(name, "labels"))]).groups
    assert [(g.fault, g.count) for g in groups] in ([], [("unknown", 1)] * (name == "fashion"))


def test_copies_of_a_few_pictures_share_no_pattern():
    textures = np.random.default_rng(0).integers(-12, 12, (4, 128, 128, 1))
    pictures = cifar()[:4].repeat(4, axis=1).repeat(4, axis=2).clip(12, 243) + textures
    assert not list(find_overlays(pictures.astype("u1").repeat(6, axis=0)))


def test_junk_under_transparent_pixels_is_no_damage():
    sprite = np.dstack([samples.chelsea()[:200, 120:320], np.zeros((200, 200), "u1")])
    sprite[np.hypot(*np.indices((200, 200)) - 100) < 70, 3] = 255
    junk = foreign.spiral_order(sprite[..., :3])
    sprite[..., :3] = np.where(sprite[..., 3:], sprite[..., :3], junk)
    assert ungarble.scan([sprite]).groups == ()


def test_a_sensors_mosaic_is_no_shared_pattern():
    mosaics = [regular.sensor_mosaic(np.random.default_rng(seed)) for seed in range(30)]
    assert ungarble.scan(mosaics).groups == ()


@pytest.mark.slow
def test_heights_packed_into_channels_are_only_suspected():
    heights = unusual.packed_heights(np.random.default_rng(0), cifar()[:60])
    groups = ungarble.scan(heights).groups
    assert {(group.fault, group.repair) for group in groups} == {("packed-values", "suspected")}


def test_photographs_raise_nothing():
    assert ungarble.scan(cifar()).groups == ()


@pytest.mark.parametrize("name", SETS)
def test_the_larger_sets_raise_nothing_in_the_order_of_their_classes(data, name):
    assert ungarble.scan(large(name)[np.argsort(large(name, "labels"), kind="stable")]).groups == ()


@pytest.mark.slow
def test_every_format_raises_nothing(data):
    findings = ungarble.scan(data / "formats")
    assert repairs(findings) == []
    assert not any(each.unreadable for each in findings.skipped)
