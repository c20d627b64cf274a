"""Images of many megapixels get fewer candidates, and the same verdicts."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

import ungarble
from tests.planted import EXACT
from ungarble.diagnosis.evidence.extractor import LARGE
from ungarble.transforms import Overflow, wrapping


@pytest.fixture(scope="module")
def photograph():
    image = np.array(Image.fromarray(data.coffee()).resize((1440, 960), Image.BICUBIC))
    assert image.size > LARGE
    return image


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", ["planar as interleaved", "Fortran order", "roll", "header offset"]
)
def test_a_large_photograph_is_restored_exactly(photograph, fault):
    findings = ungarble.scan(damaged := EXACT[fault][1](photograph))
    assert [group.repair for group in findings.groups] == ["exact"]
    assert np.array_equal(ungarble.repair(damaged, findings), photograph)


@pytest.mark.slow
def test_channels_agree_though_their_finest_detail_is_noise(photograph):
    noise = np.random.default_rng(0).normal(0, 2, photograph.shape)
    noisy = (photograph + noise).clip(0, 255).astype(np.uint8)
    findings = ungarble.scan(EXACT["planar as interleaved"][1](noisy))
    assert [group.repair for group in findings.groups] == ["exact"]


@pytest.mark.slow
def test_a_large_sign_fault_is_named(photograph):
    assert [group.fault for group in ungarble.scan(photograph ^ 0x80).groups] == ["sign"]


@pytest.mark.slow
def test_a_large_overflow_is_found_on_some_of_its_pixels(photograph):
    findings = ungarble.scan(Overflow().apply(photograph * 1.3))
    assert [group.fault for group in findings.groups] == ["overflow"]


def test_a_large_clean_photograph_passes(photograph):
    assert ungarble.scan(photograph).passed


def test_strips_are_unwrapped_to_one_surface(monkeypatch):
    monkeypatch.setattr(wrapping, "STRIP", 7 * 40)
    rows, columns = np.mgrid[:50, :40]
    slope = (14 * rows + 5 * columns)[None, ..., None]
    assert np.ptp(wrapping.unwrap(slope.astype("u1"), 0, 255) - slope) == 0
