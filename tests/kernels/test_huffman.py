"""The Huffman kernels agree with libjpeg, and with each other."""

import numpy as np
import pytest
from skimage import data as samples

from tests.corruption import decode_units, flip_bit, save
from ungarble.datasets import codecs
from ungarble.datasets.codecs.jpeg.coefficients import INVALID

CAT = samples.chelsea()[100:171, 150:253]
OPTIONS = [{}, {"subsampling": 0, "quality": 100}, {"optimize": True}, {"restart_marker_blocks": 3}]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("picture", [CAT, CAT[..., 0]], ids=["colour", "grey"])
def test_decoding_and_encoding_again_changes_no_pixel(picture, options):
    coding, units = decode_units(data := save(picture, **options))
    (before,), (after,) = (codecs.decode(x) for x in (data, coding.encode(units.coefficients)))
    assert not (units.flags & INVALID).any()
    assert np.array_equal(before.pixels, after.pixels)


def test_the_flips_that_are_found_are_those_that_decode_in_step():
    coding, units = decode_units(data := save(CAT))
    start, stop = units.starts[[4, 6]].tolist()
    tried = {bit: coding.decode(flip_bit(data, bit), start, 2) for bit in range(start, stop)}
    fitting = [k for k, x in tried.items() if x.starts[-1] == stop and not x.flags.any()]
    assert 0 < len(fitting) < len(tried)
    assert coding.find_flips(data, range(start, stop), stop, 2)[0].tolist() == fitting
