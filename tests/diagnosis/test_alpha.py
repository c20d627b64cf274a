"""A fault of value, and its repair, leave a picture as transparent as it was."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ungarble
from tests.planted import same
from tests.real import cifar, snapshots

DISC = (np.hypot(*np.ogrid[-60:60, -80:80]) < 55) * np.uint8(255)


def with_alpha(images, alpha):
    planes = np.broadcast_to(alpha, images.shape[:3]).astype(images.dtype)
    return np.concatenate([images, planes[..., None]], axis=3)


@pytest.mark.parametrize("colours", [1, 3])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("undo", [False, True])
def test_a_negative_keeps_alpha(colours, dtype, undo):
    pictures = snapshots()[:2, ..., :colours].astype(dtype)
    result = ungarble.apply("negative", with_alpha(pictures, DISC), undo=undo)
    assert same(result, with_alpha(~pictures, DISC))


def test_a_negative_of_files_keeps_alpha_and_inverts_black_ink(tmp_path):
    (source := tmp_path / "in").mkdir()
    picture = with_alpha(snapshots()[:1], DISC)[0]
    Image.fromarray(picture).save(source / "alpha.png")
    (inks := Image.frombytes("CMYK", (160, 120), picture.tobytes())).save(source / "inks.tif")
    out = ungarble.apply("negative", source, out=tmp_path / "out").out
    assert same(np.asarray(Image.open(out / "alpha.png")), with_alpha(~snapshots()[:1], DISC)[0])
    assert same(np.asarray(Image.open(out / "inks.tif")), ~picture)
    assert same(np.asarray(ungarble.apply("negative", inks)), ~picture)


def test_a_saved_negative_of_all_channels_still_undoes_that():
    saved = Path(__file__).parents[1] / "saved" / "version-3" / "negative.npz"
    true = with_alpha(snapshots()[:1], DISC)
    assert same(ungarble.apply(saved, ~true, undo=True), true)


@pytest.mark.parametrize("alpha", [255, DISC], ids=["opaque", "disc"])
@pytest.mark.slow
def test_a_sign_fault_is_undone_in_alpha_only_where_it_struck_there(alpha):
    true = with_alpha(snapshots()[:4], alpha)
    damaged = true ^ 128
    damaged[:2, ..., 3] = alpha
    findings = ungarble.scan(damaged)
    assert [(g.fault, g.repair, g.count) for g in findings.groups] == [("sign", "exact", 2)] * 2
    assert same(ungarble.repair(damaged, findings), true)


@pytest.mark.parametrize("factor", ["negative", "rescaled"])
@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.slow
def test_a_repaired_negative_is_opaque_again(factor, channels):
    true = with_alpha(cifar()[:200], 255)
    damaged = true[:50].copy()
    struck = damaged[..., :channels]
    struck[:] = ~struck if factor == "negative" else struck * np.uint8(255)
    findings = ungarble.scan(damaged, reference=true[50:], vision=False)
    group = findings.groups[0]
    assert (group.fault, group.count > 40) == (factor, True)
    assert same(ungarble.repair(damaged, findings)[group.indices], true[group.indices])


@pytest.mark.slow
def test_a_negative_whose_alpha_fits_either_way_is_not_exact():
    true = with_alpha(cifar()[:200], np.tri(32, k=20, dtype="u1") * 255)
    findings = ungarble.scan(ungarble.apply("negative", true[:50]), reference=true[50:])
    group = findings.groups[0]
    assert (group.repair, group.transform.alpha) == ("estimated", True)
