import numpy as np
import pytest
from einops import rearrange
from PIL import Image
from skimage import data as samples

import ungarble
from tests.planted import padded, placed, same, scramble, sixteen_bits
from tests.real import bundled, cifar, grey
from ungarble.datasets import Hints
from ungarble.diagnosis.readings import planes as plane_readings
from ungarble.diagnosis.readings.forms import find_form

COLOUR = cifar()[:200, :24]
PICTURE = np.vstack([np.hstack(list(row)) for row in np.split(cifar()[:12], 3)])


@pytest.mark.parametrize(
    ("array", "axes", "shape", "flat"),
    [
        (COLOUR, "hwc", (24, 32, 3), False),
        (COLOUR.transpose(0, 3, 1, 2), "chw", (24, 32, 3), False),
        (grey(COLOUR), "hw", (24, 32, 1), False),
        (grey(COLOUR[:3]), "hw", (24, 32, 1), False),
        (PICTURE, "hwc", (96, 128, 3), False),
        (PICTURE.transpose(2, 0, 1), "chw", (96, 128, 3), False),
        (grey(PICTURE), "hw", (96, 128, 1), False),
        (grey(PICTURE).reshape(128, 96), "hw", (128, 96, 1), False),
        (bundled("mnist").reshape(-1, 784), "hw", (28, 28, 1), True),
        (grey(COLOUR).reshape(200, -1), "hw", (24, 32, 1), True),
        (COLOUR.reshape(200, -1), "hwc", (24, 32, 3), True),
        (COLOUR.transpose(0, 3, 1, 2).reshape(200, -1), "chw", (24, 32, 3), True),
        (scramble(grey(COLOUR), 0).reshape(200, -1), "hw", (24, 32, 1), True),
        (scramble(COLOUR, 0).transpose(0, 3, 1, 2).reshape(200, -1), "chw", (24, 32, 3), True),
    ],
)
@pytest.mark.slow
def test_an_array_explains_itself(array, axes, shape, flat):
    form = find_form(array, Hints())
    assert (form.axes, form.shape, form.flat) == (axes, shape, flat)


@pytest.mark.parametrize("shape", [None, "24x32"])
@pytest.mark.slow
def test_flat_rows_come_back_flat(shape):
    repaired = ungarble.repair(scramble(grey(COLOUR), 0).reshape(200, -1), shape=shape)
    assert repaired.shape == (200, 768)
    assert placed(repaired.reshape(200, 24, 32), grey(COLOUR)) == 1


@pytest.mark.parametrize(
    ("store", "options"),
    [
        (lambda x: x.transpose(0, 3, 1, 2), {}),
        (lambda x: x.transpose(1, 2, 3, 0), {"axes": "hwcn"}),
        (lambda x: x.transpose(0, 3, 1, 2).reshape(len(x), -1), {"shape": (24, 32, 3)}),
    ],
)
def test_repair_and_code_speak_the_layout_of_the_source(store, options):
    damaged = COLOUR.copy()
    damaged[:20] = np.fft.fftshift(COLOUR[:20], (1, 2))
    findings = ungarble.scan(store(damaged), **options)
    assert (ungarble.repair(store(damaged), findings) == store(COLOUR)).all()
    x, true = (np.squeeze(store(images[:1])) for images in (damaged, COLOUR))
    assert (eval(findings.groups[0].code, {"x": x, "np": np, "rearrange": rearrange}) == true).all()


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (np.ones((9, 787)), {}, "rows of 787 values do not fit any image shape"),
        (np.ones((9, 784)), {"shape": "30x30"}, "do not fit images of 30x30"),
        (COLOUR, {"shape": "wide"}, "not HxW"),
        (COLOUR, {"axes": "nhw"}, "do not fit an array of shape"),
        (COLOUR, {"axes": "nhwq"}, "must name h and w"),
    ],
)
def test_a_shape_that_cannot_be_is_named(array, options, message):
    with pytest.raises(ungarble.InputError, match=message):
        ungarble.scan(array, **options)


CAT = samples.chelsea()[::2, ::2][:144, :216]


@pytest.mark.slow
def test_a_view_for_a_permute_is_found_with_no_hint():
    findings = ungarble.scan(damaged := CAT.reshape(3, 144, 216))
    assert [(group.count, group.repair) for group in findings.groups] == [(1, "exact")]
    assert same(ungarble.repair(damaged, findings), CAT.transpose(2, 0, 1))


def test_one_of_three_grey_pictures_is_repaired_alone():
    originals = np.stack(
        [x[:144, :216] for x in (grey(CAT), samples.camera()[::2, ::2], samples.coins())]
    )
    damaged = originals.copy()
    damaged[1] = damaged[1].ravel().reshape(144, 216, order="F")
    assert same(ungarble.repair(damaged), originals)


@pytest.mark.parametrize("bands", [5, 13, 31])
def test_a_cube_in_the_wrong_interleave_comes_back_in_its_own_shape(bands):
    mixtures = np.abs(np.random.default_rng(0).normal(size=(3, bands)).cumsum(axis=1)) + 1
    cube = (CAT[::2, ::2] @ mixtures * 4).astype("u2")
    assert same(ungarble.repair(cube.transpose(2, 0, 1).reshape(cube.shape)), cube)
    assert same(ungarble.repair(cube), cube)


def test_a_byte_swapped_slice_is_one_picture():
    original = sixteen_bits(samples.camera()[::4, ::4]) >> 4
    assert same(ungarble.repair(original.byteswap()), original)


CAMERA = samples.camera()[::4, ::4]
DEEP = sixteen_bits(CAMERA)
VALUE_FAULTS = {
    "uint16 swapped": DEEP.byteswap(),
    "12 bits swapped": (DEEP >> 4).byteswap(),
    "int16 swapped": ((DEEP >> 4).astype("i2") - 2000).byteswap(),
    "uint32 swapped": (DEEP * np.uint32(40_503)).byteswap(),
    "float32 swapped": (DEEP / 65535).astype("f4").byteswap(),
    "float64 swapped": (DEEP / 65535).byteswap(),
    "sign": CAMERA ^ 128,
    "overflow": (CAMERA * 1.7).astype(int).astype("u1"),
    "floats as bytes": (CAMERA[:, :64] / 255).astype("f4").view("u1"),
}


@pytest.mark.parametrize("name", VALUE_FAULTS)
def test_a_rolled_picture_with_a_fault_in_its_values_is_no_table(name):
    form = find_form(np.roll(VALUE_FAULTS[name], (40, 32), (0, 1)), Hints())
    assert (form.flat, form.rival) == (False, "")


def test_a_rolled_and_byte_swapped_picture_is_restored():
    original = sixteen_bits(grey(samples.chelsea())[::2, ::2])
    assert same(ungarble.repair(np.roll(original, (40, 32), (0, 1)).byteswap()), original)


def test_a_byte_swapped_table_shows_the_shape_of_its_images():
    form = find_form(sixteen_bits(COLOUR).reshape(200, -1).byteswap(), Hints())
    assert (form.axes, form.shape, form.flat) == ("hwc", (24, 32, 3), True)


def test_a_table_of_scrambled_sparse_images_is_no_picture():
    digits = scramble(bundled("mnist")[:300], 0).reshape(300, -1)
    assert find_form(digits, Hints()).shape == (28, 28, 1)


@pytest.mark.parametrize("factor", [3, 4])
@pytest.mark.parametrize("kernel", [Image.Resampling.NEAREST, Image.Resampling.BICUBIC])
def test_enlarged_grey_images_are_not_taken_for_interleaved_channels(factor, kernel):
    size = (32 * factor, 24 * factor)
    stack = np.stack([Image.fromarray(x).resize(size, kernel) for x in grey(COLOUR[:factor])])
    form = find_form(stack, Hints())
    assert (form.axes, form.rival) == ("hw", "")


@pytest.mark.parametrize(
    "planes",
    [
        CAT.transpose(0, 2, 1).reshape(3, 144, 216),
        CAT.transpose(2, 0, 1).ravel("F").reshape(3, 144, 216),
        CAT.transpose(2, 0, 1).reshape(CAT.shape).transpose(2, 0, 1),
        padded(CAT).transpose(2, 0, 1),
    ],
)
def test_damaged_planes_are_one_picture(planes):
    assert find_form(planes, Hints()).axes == "chw"


def test_a_tall_picture_is_not_cut_into_flat_images():
    tall = np.asarray(Image.fromarray(samples.camera()).resize((256, 1100)))
    assert not find_form(tall, Hints()).flat


@pytest.mark.slow
def test_nothing_is_changed_while_the_reading_is_open(monkeypatch):
    monkeypatch.setattr(plane_readings, "SHORTER_READING", 0.1)  # so that no reading wins clearly
    monkeypatch.setattr("ungarble.diagnosis.diagnose.find_mixed_axes", lambda *_: [])
    findings = ungarble.scan(damaged := CAT.reshape(3, 144, 216))
    assert findings.forms[""].rival == "--axes chw"
    assert {group.repair for group in findings.groups} <= {"suspected", "none"}
    assert same(ungarble.repair(damaged, findings), damaged)


@pytest.mark.parametrize("shape", [(128, 128), (96, 128), (60, 256)])
@pytest.mark.slow
def test_a_regular_picture_whose_rows_fold_well_is_not_changed(shape):
    picture = np.bitwise_xor(*np.indices(shape)).astype("u1")
    assert same(ungarble.repair(picture), picture)


def still_frames(picture):
    noise = np.random.default_rng(0).normal(0, 2, (4, 128, 128))
    return (picture[:128, :128] + noise).clip(0, 255).astype("u1")


def test_four_frames_of_one_scene_are_four_images():
    findings = ungarble.scan(still_frames(samples.camera()[::3, ::3]))
    assert (findings.examined, findings.groups) == (4, ())


def test_planes_with_an_alpha_are_one_picture():
    planes = np.dstack([CAT, np.full(CAT.shape[:2], 255, "u1")]).transpose(2, 0, 1)
    assert find_form(planes, Hints()).axes == "chw"


@pytest.mark.parametrize("axis", [1, 3])
def test_a_fourth_band_or_frame_is_no_wrong_pixel_format(axis):
    stacks = [still_frames(x) for x in (samples.camera()[::3, ::3], samples.coins()[::2, ::2])]
    colours = CAT[:128, :128].transpose(2, 0, 1)
    stacks.append(np.concatenate([colours, [255 - (255 - colours[1]) // 2]]))
    images = np.moveaxis(np.array(stacks), 1, axis)
    assert same(ungarble.repair(images), images)
