"""Whatever the shape, type or content, a scan ends in findings and leaves its input alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ungarble
from tests.real import cifar, frozen

CONTENTS = {
    "noise": lambda rng, shape: rng.integers(256, size=shape),
    "specks": lambda rng, shape: (rng.random(shape) < 0.02) * 255,
    "ramp": lambda rng, shape: np.indices(shape).sum(axis=0),
    "garbled": lambda rng, shape: np.resize(cifar()[rng.integers(900) :], shape),
}


@settings(max_examples=18)
@given(
    st.sampled_from([1, 2, 9, 45]),
    st.tuples(st.integers(1, 24), st.integers(1, 24), st.integers(1, 5)),
    st.sampled_from(["u1", "i1", "u2", ">i2", "u4", "i8", "f2", "f4", "f8", "?"]),
    st.sampled_from(list(CONTENTS)),
)
@pytest.mark.slow
def test_any_array_is_scanned_and_only_its_groups_change(count, shape, dtype, content):
    images = frozen(CONTENTS[content](np.random.default_rng(0), (count, *shape)).astype(dtype))
    findings = ungarble.scan(images, axes="nhwc")
    repaired = ungarble.repair(images, findings)
    assert np.isfinite(findings.scores).all()
    assert all((repaired[i] == images[i]).all() for i in np.flatnonzero(findings.labels < 0))


@pytest.mark.slow
def test_scrambled_floats_of_wild_sizes_do_not_end_a_scan():
    samples = (cifar()[:30] / 255).astype("f4").byteswap().reshape(30, -1)
    images = samples[:, np.random.default_rng(0).permutation(3072)].reshape(30, 32, 32, 3)
    assert ungarble.scan(images).examined == 30


def test_noise_in_half_precision_is_searched_like_any_other():
    noise = np.random.default_rng(0).random((1, 32, 32, 3))
    groups = ungarble.scan(np.concatenate([cifar()[:30] / 255, noise]).astype(np.float16)).groups
    assert not any(group.transform for group in groups)


def test_what_holds_a_transform_is_not_taken_for_one():
    group = ungarble.scan(ungarble.apply("fortran", cifar()[:3])).groups[0]
    with pytest.raises(ungarble.InputError, match=r"a Group is no transform.*pass its `transform`"):
        ungarble.apply(group, cifar()[:3])
