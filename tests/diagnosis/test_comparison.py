"""Faults that leave a picture a picture."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

import ungarble
from tests.files import write_folder
from tests.planted import STILL_A_PICTURE
from tests.real import bundled, cifar
from ungarble.diagnosis.evidence.reference.features import describe, undoing
from ungarble.transforms import CHANNEL_ORDERS, TURNS, Negative


def with_fault(name, part, images=None):
    damaged = np.array(cifar() if images is None else images)
    damaged[part] = STILL_A_PICTURE[name](damaged[part]).copy()
    return damaged


@pytest.mark.parametrize("fault", [*TURNS, *CHANNEL_ORDERS, Negative()])
def test_a_symmetry_acts_on_the_features_as_a_matrix(fault):
    images = cifar()[:20]
    assert describe(fault.apply(images)) @ undoing(fault) == pytest.approx(
        describe(images), abs=0.01
    )


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("BGR", "exact"),
        ("upside down", "up-to-symmetry"),
        ("transposed", "up-to-symmetry"),
        ("negative", "exact"),
    ],
)
@pytest.mark.slow
def test_a_subfolder_is_repaired_whole(name, verdict, tmp_path):
    damaged = with_fault(name, np.s_[400:600])
    write_folder(tmp_path, {f"part{i // 200}/{i}": x for i, x in enumerate(damaged)})
    findings = ungarble.scan(tmp_path)
    assert [(group.count, group.repair) for group in findings.groups] == [(200, verdict)]
    assert (np.stack(ungarble.repair(tmp_path, findings)) == cifar()).all()


@pytest.mark.parametrize("name", STILL_A_PICTURE)
def test_a_run_is_repaired_short_of_its_doubtful_ends(name):
    right = (ungarble.repair(with_fault(name, np.s_[333:533])) == cifar()).all(axis=(1, 2, 3))
    assert right[:333].all()
    assert right[533:].all()
    assert right[333:533].mean() > 0.85


@pytest.mark.slow
def test_digits_settle_the_mirror():
    damaged = bundled("mnist").copy()
    damaged[:100] = damaged[:100, ::-1, ::-1]
    group = ungarble.scan(damaged).groups[0]
    assert (group.transform.name, group.repair) == ("half-turn", "exact")


def test_a_set_that_is_wrong_throughout_needs_a_reference():
    damaged = cifar()[:200, ..., ::-1]
    alone = ungarble.scan(damaged)
    assert alone.groups == ()
    assert "not checked" in alone.unchecked[0]
    assert (ungarble.repair(damaged, reference=cifar()[200:]) == cifar()[:200]).all()


@pytest.mark.parametrize(("white", "verdict"), [(4095, "exact"), (3000, "estimated")])
def test_a_white_that_no_sample_reaches_is_a_guess(white, verdict):
    deep = cifar()[:300].astype("u2") * 11
    (group,) = ungarble.scan(white - deep[:100], reference=deep[100:]).groups
    assert (group.fault, group.repair) == ("negative", verdict)


def test_one_image_is_never_judged():
    assert ungarble.scan([255 - cifar()[0]], reference=cifar()[1:]).groups == ()


def test_a_group_with_clean_images_mixed_in_is_left_alone():
    damaged = with_fault("upside down", np.arange(1000) % 5 > 0)[:400]
    assert (ungarble.repair(damaged, reference=cifar()[400:]) == damaged).all()


def crop_tissue(count):
    """Return random crops of a stained section, in which every image shows the order of colours."""
    section = data.immunohistochemistry()[:288, :288]
    corners = np.random.default_rng(0).integers(0, len(section) - 64, (count, 2))
    return np.array([section[y : y + 64, x : x + 64] for y, x in corners])


@pytest.mark.parametrize("count", [0, 12, 40, 110])
def test_scattered_images_are_repaired_where_a_reference_makes_each_decisive(count):
    reference, original = np.split(crop_tissue(180), [60])
    hit = np.random.default_rng(1).permutation(120)[:count]
    damaged = with_fault("BGR", hit, original)
    findings = ungarble.scan(damaged, reference=reference)
    right = (ungarble.repair(damaged, findings) == original).all(axis=(1, 2, 3))
    assert {group.fault for group in findings.groups if group.transform} <= {"channel-order"}
    assert np.delete(right, hit).all()
    assert right[hit].sum() >= 0.9 * count


def test_clean_images_of_another_stain_are_not_changed_with_scattered_ones():
    reference, original = np.split(crop_tissue(180), [60])
    original[::10] = original[::10, ..., ::-1] * [0.3, 0.6, 1.0]
    damaged = with_fault("BGR", np.s_[1::2], original)
    assert (ungarble.repair(damaged, reference=reference) == original).all()


def test_scattered_images_are_not_changed_where_one_image_says_little():
    damaged = with_fault("BGR", np.s_[::3])[:120]
    assert (ungarble.repair(damaged, reference=cifar()[400:]) == damaged).all()


def test_one_camera_of_each_item_is_compared_as_a_run():
    pairs = cifar()[:600].reshape(150, 4, 32, 32, 3)
    items = [{"a": a, "b": b, "c": c, "wrist": 255 - d} for a, b, c, d in pairs]
    findings = ungarble.scan(items)
    (group,) = findings.groups
    assert (group.fault, group.count) == ("negative", 150)
    assert all("wrist" in findings.names[k] for k in group.indices)


def test_a_large_minority_is_not_outvoted():
    damaged = with_fault("BGR", np.s_[400:])
    findings = ungarble.scan(damaged)
    assert {group.repair for group in findings.groups} <= {"none", "suspected"}
    assert findings.groups[0].indices.min() >= 400
    assert "--reference" in findings.groups[0].summary


@pytest.mark.slow
def test_an_exif_orientation_is_no_fault(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    write_folder(tmp_path / "upright", cifar()[:700])
    write_folder(tmp_path / "sideways", np.rot90(cifar()[700:], 1, (1, 2)), exif=exif)
    assert ungarble.scan(tmp_path).groups == ()
