import re

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import ungarble
from tests import libraries, planted
from tests.real import bundled, cifar
from ungarble.devices import fit, probe
from ungarble.devices.keyboard import Key, padded, pillow_bicubic

GLYPHS = bundled("mnist")[:50]
PHOTOS = cifar()[:12, :28]
PROBES = probe("30x36")
GREY = np.hstack(cifar()[:2])[:30, :36, 1]


def key(angle, rotate=pillow_bicubic):
    return Key.random((28, 28), angle, rotate, np.random.default_rng(0))


def script_error(device, before, after):
    if "import torch" in device.script:
        pytest.importorskip("torch")
    return np.abs(libraries.run_script(device.script, before) * 1.0 - after).mean()


def through(function, images):
    return np.stack([function(image) for image in images])


@pytest.mark.parametrize("pad", [padded, lambda glyphs: glyphs])
@pytest.mark.parametrize("angle", [-23, 1, 14.37])
def test_a_key_gives_up_its_angle_zone_and_pattern(angle, pad):
    broken = key(angle)
    device = fit(pad(GLYPHS), broken.type(GLYPHS))
    assert (device.angle, device.kernel, device.pattern.whole) == (angle, "pillow-bicubic", True)
    assert device.residual_mse < 0.01 < 1 < device.rivals["pillow-bilinear"]
    truth = pad(broken.pattern[None])[0]
    assert device.pattern.zone == ndimage.find_objects((truth != 0) * 1)[0]
    found = np.array(device.as_json()["pattern"], float)
    assert np.nanmean(np.abs(found - truth)[device.pattern.zone]) < 0.1
    fresh = bundled("mnist")[50:80]
    assert (
        np.mean((ungarble.apply(device.transform, pad(fresh)) * 1.0 - broken.type(fresh)) ** 2)
        < 0.5
    )


def test_offsets_that_every_pair_clips_are_marked_unknown():
    glyphs, broken = (
        GLYPHS.copy(),
        key(9, lambda x, angle: libraries.rotate(x, angle, "scipy-bilinear")),
    )
    glyphs[:, 10:13, 10:13] = 0
    unknown = fit(glyphs, broken.type(glyphs)).pattern.unknown[10:13, 10:13, 0]
    assert unknown[broken.pattern[10:13, 10:13] < 0].all()
    assert unknown.sum() < 4


@pytest.mark.parametrize("kernel", ["pillow-bicubic", "scipy-bilinear"])
@pytest.mark.slow
def test_what_no_pair_reveals_of_a_wide_pattern_is_neither_given_nor_counted(kernel):
    pattern = np.random.default_rng(5).integers(-40, 41, (28, 28))
    marked = (GLYPHS + pattern).clip(0, 255).astype("u1")
    device = fit(GLYPHS, through(lambda x: libraries.rotate(x, 24, kernel), marked))
    assert re.search("from -4[01] to 4[01] ", device.summary)
    errors = np.abs(np.array(device.as_json()["pattern"], float) - pattern)
    assert np.isfinite(errors).sum() > 300
    assert (errors > 5).sum() <= 2


@pytest.mark.parametrize("name", libraries.ROTATIONS)
def test_the_kernel_of_a_rotation_is_named(name):
    device = fit(PROBES, through(lambda x: libraries.rotate(x, -37, name), PROBES))
    assert name in map(libraries.release_aside, device.kernels)
    assert (device.angle, device.pattern, device.fits) == (-37, None, True)
    assert script_error(device, GREY, libraries.rotate(GREY, -37, name)) < 0.02


@pytest.mark.parametrize("size", [(17, 22), (47, 50)])
@pytest.mark.parametrize("name", libraries.RESIZINGS)
def test_the_kernel_of_a_resize_is_named(name, size):
    device = fit(PROBES, through(lambda x: libraries.resize(x, size, name), PROBES))
    assert name in map(libraries.release_aside, device.kernels)
    assert device.pattern is None
    assert device.residual_mse < 0.04
    assert script_error(device, GREY, libraries.resize(GREY, size, name)) < 0.03


NOISE = np.random.default_rng(0).integers(-9, 10, (28, 32, 3))
BICUBIC, BILINEAR = Image.Resampling.BICUBIC, Image.Resampling.BILINEAR


def marked(x):
    return (x + NOISE).clip(0, 255).astype("u1")


@pytest.mark.parametrize(
    ("pipeline", "stages"),
    [
        (lambda x: x.rotate(130, BICUBIC, center=(12, 15)), "rotation"),
        (lambda x: x.rotate(-12.5, BILINEAR, translate=(3, -2)), "rotation"),
        (lambda x: x.rotate(25, BICUBIC, expand=True), "rotation"),
        (lambda x: x.crop((5, 2, 25, 26)), "canvas"),
        (lambda x: x.crop((4, 3, 28, 27)).resize((36, 36), BICUBIC), "canvas resize"),
        (lambda x: x.resize((48, 42), BILINEAR).crop((6, 3, 42, 39)), "resize canvas"),
        (lambda x: x.rotate(20, BILINEAR).resize((48, 42), BICUBIC), "rotation resize"),
        (lambda x: x.transpose(0).rotate(8, BILINEAR), "canvas rotation"),
        (lambda x: marked(np.asarray(x)), "pattern"),
        (lambda x: marked(np.asarray(x.rotate(10, BILINEAR))), "rotation pattern"),
        (
            lambda x: Image.fromarray(marked(np.asarray(x))).resize((64, 56), BICUBIC),
            "pattern resize",
        ),
    ],
)
@pytest.mark.slow
def test_a_chain_of_stages_is_found_in_colour(pipeline, stages):
    device = fit(PHOTOS, through(lambda x: np.asarray(pipeline(Image.fromarray(x))), PHOTOS))
    kinds = [step.kind for step in ungarble.transforms.steps_of(device.transform)]
    assert sorted(kinds) == sorted(stages.split())
    assert device.residual_mse < 0.02
    fresh = cifar()[20, :28]
    assert script_error(device, fresh, np.asarray(pipeline(Image.fromarray(fresh)))) < 0.03


@pytest.mark.slow
def test_a_pattern_of_fractions_is_found_in_floats():
    before, pattern = (PHOTOS / 255).astype("f4"), NOISE / 173
    device = fit(before, (before + pattern).clip(0, 1).astype("f4"))
    assert not device.pattern.whole
    assert device.pattern.offsets == pytest.approx(pattern, abs=1e-3)


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (lambda x: planted.scramble(x[None], 0)[0], "permutation"),
        (lambda x: planted.patches(x, 4), "layout"),
        (planted.EXACT["Fortran order"][1], "layout"),
        (lambda x: np.roll(x, 50), "offset"),
        (lambda x: x[::-1, :, ::-1], "chain"),
        (lambda x: x ^ 0x80, "sign"),
        (lambda x: np.where(x < 99, x, 255 - x // 2), "curve"),
    ],
)
@pytest.mark.slow
def test_pairs_that_differ_by_a_fault_are_fitted_exactly(fault, kind):
    device = fit(PHOTOS, through(fault, PHOTOS))
    assert (device.transform.kind, device.residual_mse) == (kind, 0)
    assert (device.transform.apply(PHOTOS) == through(fault, PHOTOS)).all()
    assert (libraries.run_script(device.script, PHOTOS[0]) == fault(PHOTOS[0])).all()


def test_a_few_wrong_pairs_are_named_and_left_out():
    after = key(12).type(GLYPHS)
    after[[3, 40]] = after[[40, 3]]
    device = fit(GLYPHS, after)
    assert (device.left_out, device.angle) == (("3", "40"), 12)
    assert device.residual_mse < 0.01


@pytest.mark.slow
def test_a_device_of_another_kind_gets_no_model():
    device = fit(PHOTOS, ndimage.median_filter(PHOTOS, 3, axes=(1, 2)))
    assert (device.fits, "no model fits" in device.summary) == (False, True)


@pytest.mark.parametrize(
    ("after", "message"),
    [
        (key(12).type(GLYPHS)[::-1], "misordered"),
        (key(12).type(GLYPHS)[:48], r"50 images against 48 \(no partner: 48, 49\)"),
        ([*GLYPHS[:49], GLYPHS[49] / 255], "one type, but it is uint8 in 0 and float64 in 49"),
    ],
)
@pytest.mark.slow
def test_pairs_that_do_not_match_are_refused(after, message):
    with pytest.raises(ungarble.InputError, match=message):
        fit(GLYPHS, after)
