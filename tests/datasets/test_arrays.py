import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ungarble
from tests.files import read_csv
from tests.planted import same
from tests.real import cifar
from ungarble.datasets import Form

IMAGES = cifar()[:30, :24]


@given(
    st.permutations("nhwc"),
    st.lists(st.integers(1, 5), min_size=4, max_size=4),
    st.sampled_from(["u1", ">u2", "f4", "?"]),
)
def test_a_flip_follows_the_axes_in_any_order(axes, shape, dtype):
    array = np.random.default_rng(0).integers(3, size=shape).astype(dtype)
    flipped = ungarble.apply("flip", array, axes="".join(axes))
    assert same(flipped, np.flip(array, axes.index("h")))


@given(st.permutations("hwc"), st.booleans())
def test_a_form_goes_there_and_back(axes, flat):
    form = Form((24, 32, 3), "".join(axes), flat)
    assert same(form.to_images(form.to_stored(IMAGES)), IMAGES)


def test_the_other_arrays_of_an_npz_come_through_byte_for_byte(tmp_path):
    labels = np.array([{"class": 1}] * 30)
    np.savez_compressed(
        tmp_path / "in.npz",
        test=IMAGES,
        labels=labels,
        train=IMAGES[:, np.arange(24) ^ 1],
        boxes=np.ones((30, 4)),
    )
    result = ungarble.repair(tmp_path / "in.npz", out=tmp_path / "out.npz")
    assert result.findings.names[29:31] == ["test/29", "train/0"]
    assert same(np.load(result.out)["train"], IMAGES)
    with zipfile.ZipFile(tmp_path / "in.npz") as old, zipfile.ZipFile(result.out) as new:
        assert old.namelist() == new.namelist()
        assert [old.read(name) == new.read(name) for name in old.namelist()] == [
            True,
            True,
            False,
            True,
        ]


def test_a_whole_array_may_change_its_shape():
    assert same(ungarble.repair(IMAGES.reshape(30, 32, 24, 3)), IMAGES)


def test_repairs_that_no_longer_fit_are_written_beside_the_array(tmp_path):
    upright = cifar()[100:160, :, :24]
    np.save(
        tmp_path / "in.npy", damaged := np.concatenate([IMAGES.reshape(30, 32, 24, 3), upright])
    )
    result = ungarble.repair(tmp_path / "in.npy", out=tmp_path / "out.npy")
    assert same(np.load(result.out), damaged)
    beside = np.load(result.set_aside)
    assert same(np.stack([beside[str(i)] for i in range(30)]), IMAGES)
    assert result.set_aside.name in read_csv(result.manifest)[0]["note"]
    assert all(map(same, ungarble.repair(damaged, result.findings), [*IMAGES, *upright]))


@pytest.mark.parametrize("images", [[], 5, np.ones(9)])
def test_what_holds_no_images_is_refused(images):
    with pytest.raises(ungarble.InputError):
        ungarble.scan(images)


def test_long_doubles_are_repaired_to_the_last_bit():
    images = IMAGES.astype(np.longdouble) / 3
    assert np.array_equal(ungarble.repair(images[:, np.arange(24) ^ 1]), images)


def test_the_negative_of_a_mask_is_its_complement():
    assert same(ungarble.apply("negative", IMAGES > 99), IMAGES <= 99)
