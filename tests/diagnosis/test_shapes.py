import numpy as np
import pytest
from einops import rearrange

import ungarble
from tests.planted import placed, scramble
from tests.real import bundled, cifar, grey
from ungarble.datasets import Hints
from ungarble.diagnosis.shapes import find_form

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
def test_an_array_explains_itself(array, axes, shape, flat):
    form = find_form(array, Hints())
    assert (form.axes, form.shape, form.flat) == (axes, shape, flat)


@pytest.mark.parametrize("shape", [None, "24x32"])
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
        (np.ones((5, 6, 7, 8)), {}, "pass --axes"),
    ],
)
def test_a_shape_that_cannot_be_is_named(array, options, message):
    with pytest.raises(ungarble.InputError, match=message):
        ungarble.scan(array, **options)
