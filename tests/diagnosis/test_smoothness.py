import numpy as np
import pytest

import ungarble
from tests.planted import scramble
from tests.real import cifar, grey


def test_the_deviance_of_one_bright_pixel_is_as_worked_by_hand():
    image = np.zeros((5, 5))
    image[2, 2] = 9  # the smoothed image is 1 on the 3x3 block around it
    assert ungarble.deviance(image) == pytest.approx((8**2 + 8) / 25)


def test_the_ratio_separates_clean_from_scrambled():
    clean = grey(cifar()[:100])
    assert min(map(ungarble.deviance_ratio, clean)) > 2
    assert [ungarble.deviance_ratio(x) for x in scramble(clean, 1)] == pytest.approx([1] * 100, 0.2)
    assert ungarble.deviance_ratio(np.ones((4, 4, 3))) == 1


def test_the_permutation_test_keeps_its_error_rate():
    clean = grey(cifar()[:200])
    scrambled = [scramble(image[None], seed + 1000)[0] for seed, image in enumerate(clean)]
    errors = sum(ungarble.permutation_test(x, error_rate=0.1).structured for x in scrambled)
    assert 8 <= errors <= 32  # 20 expected
    result = ungarble.permutation_test(clean[0])
    assert (result.structured, result.p_value, result.shuffles) == (True, 0.001, 999)


@pytest.mark.parametrize("image", [np.zeros(5), np.full((3, 3), np.nan)])
def test_what_is_no_image_is_refused(image):
    with pytest.raises(ungarble.InputError):
        ungarble.deviance(image)
