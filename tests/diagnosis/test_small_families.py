"""Predictors, packed values, bits, tears, displaced planes, and the signs of lost samples."""

import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

import ungarble
from tests import augmented
from tests.files import write_folder
from tests.planted import (
    SMALL_FAMILIES,
    cut_jpeg,
    deepen,
    exchange_bits,
    inflate_png,
    same,
    sixteen_bits,
    split_bytes,
)
from tests.real import frozen
from ungarble.diagnosis.registry import list_signs

CAT = frozen(samples.chelsea()[20:260, 100:400].copy())
CASES = {name: (kind, *own[name]) for kind, own in SMALL_FAMILIES.items() for name in own}


@pytest.mark.parametrize("name", CASES)
def test_one_photograph_is_restored_bit_for_bit(name):
    kind, fit, damage = CASES[name]
    findings = ungarble.scan(images := [damage(original := fit(CAT))])
    (group,) = findings.groups
    assert group.fault == kind
    assert (group.repair == "suspected") == (kind == "packed-values")
    accepted = [group.name] if kind == "packed-values" else []
    assert same(ungarble.repair(images, findings, accept=accepted)[0].squeeze(), original)


def test_packed_depth_is_left_alone_and_on_request_becomes_a_16_bit_png(tmp_path):
    depth = deepen(CAT, 16)
    folder = write_folder(tmp_path / "in", [split_bytes(depth, 8, 0)])
    assert ungarble.repair(folder, out=tmp_path / "kept").changed == 0
    ungarble.repair(folder, out=tmp_path / "out", accept="packed-values-1")
    assert same(np.asarray(Image.open(tmp_path / "out" / "0.png")), depth)


def test_scanlines_that_were_cut_to_the_pictures_shape_lose_only_their_end():
    findings = ungarble.scan(images := [np.resize(inflate_png(CAT), CAT.shape)])
    assert [(each.fault, each.repair) for each in findings.groups] == [("png-scanlines", "partial")]
    assert same(ungarble.repair(images, findings)[0][:-1], CAT[:-1])


def test_bits_of_twelve_are_put_back():
    original = sixteen_bits(CAT) >> 4
    damaged = original ^ ((original >> 8 ^ original >> 10) & 1) * np.uint16(0x500)
    assert same(ungarble.repair([damaged])[0], original)


def test_exchanged_bits_are_found_in_floats_and_spare_the_alpha():
    damaged, opaque = exchange_bits(CAT, 5, 6), np.full_like(CAT[..., 0], 255)
    assert same(ungarble.repair([damaged / np.float32(255)])[0], CAT / np.float32(255))
    assert same(ungarble.repair([np.dstack([CAT ^ 32, opaque])])[0], np.dstack([CAT, opaque]))


def test_the_low_bytes_of_a_smooth_surface_are_unwrapped_on_request():
    depth = deepen(CAT, 11)
    findings = ungarble.scan(images := [depth.astype("u1")])
    assert [(each.fault, each.repair) for each in findings.groups] == [("low-byte", "suspected")]
    (repaired,) = ungarble.repair(images, findings, accept="low-byte-1")
    assert repaired.dtype == depth.dtype
    # A few samples lie on slopes of over 127 a pixel, and the level of the whole is unknown.
    assert np.unique(repaired - depth, return_counts=True)[1].max() > 0.98 * depth.size


@pytest.mark.parametrize(
    ("damaged", "fault", "words"),
    [
        (CAT | 16, "stuck-bit", "Bit 4 of every sample is stuck at 1"),
        (deepen(CAT, 12) & ~np.uint16(128), "stuck-bit", "Bit 7 of every sample is stuck at 0"),
        (cut_jpeg(CAT, 0.4), "filled-tail", "ends early"),
        (CAT * (np.arange(CAT.size) < 130_000).reshape(CAT.shape), "filled-tail", "ends early"),
        (np.vstack([CAT[:120, 16:], CAT[120:, :-16]]), "torn-frame", "vertical sync"),
    ],
    ids=["stuck", "stuck in 12 bits", "a cut JPEG", "zeros", "tear"],
)
def test_a_loss_is_named_and_counts_as_damage(damaged, fault, words):
    findings = ungarble.scan(images := [CAT, damaged])
    (group,) = findings.groups
    assert (group.fault, group.repair, group.indices.tolist()) == (fault, "none", [1])
    assert words in group.summary
    assert findings.tally.damaged == 1
    assert all(map(same, ungarble.repair(images, findings), images))


@pytest.mark.parametrize("sign", list_signs(), ids=lambda sign: sign.name)
def test_a_sign_knows_what_it_plants_from_its_clean_look_alikes(sign):
    rng = np.random.default_rng(0)
    assert np.mean([sign.recognise(sign.plant(CAT[None], rng)) for _ in range(20)]) >= (
        0.6 if sign.name == "torn-frame" else 0.9  # a tear through plain rows does not show
    )
    padded = augmented.padded_batch([CAT], rng)
    alike = [CAT, CAT & 0xF0, CAT // 4, CAT | 1, padded, padded[:, : CAT.shape[1]], CAT / 255]
    assert not any(sign.recognise(image[None]) for image in alike)
