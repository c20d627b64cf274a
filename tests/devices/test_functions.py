import io
import itertools

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data

import ungarble
from ungarble.devices import diff, fit

PHOTOS = [data.chelsea()[::4, ::4], data.astronaut()[::5, :400:5], data.coffee()[::5, ::5]]


def shrink(image):
    return np.asarray(image.resize((48, 40), Image.Resampling.BILINEAR))


def from_array(x):
    return shrink(Image.fromarray(x))


def from_bytes(content):
    return shrink(Image.open(io.BytesIO(content)))


def from_path(path):
    return shrink(ImageOps.exif_transpose(Image.open(path)))


def from_opencv(path):
    return from_array(cv2.imread(path))


@pytest.mark.slow
@pytest.mark.parametrize(
    "function",
    [
        from_bytes,
        from_path,
        lambda path: from_bytes(path.read_bytes()),
        lambda x: {"pixel_values": [from_array(x)], "pixel_mask": [np.ones((40, 48))]},
        lambda x: {"pixel_values": from_array(x), "original": x},
        lambda *, image: {"image": from_array(image)},
    ],
)
def test_a_function_may_take_a_file_and_return_a_dict(function):
    assert diff(from_array, function, PHOTOS).same


@pytest.mark.slow
def test_decoding_and_exif_are_compared_on_the_sample_photographs():
    changes = diff(from_bytes, from_opencv).changes
    assert {each.stage for each in changes} == {"channel order", "EXIF orientation"}
    assert min(each.error for each in changes) > 10


@pytest.mark.slow
def test_a_function_gets_a_copy_of_each_file_with_its_tag(tmp_path):
    for number, (photo, tag) in enumerate(zip(PHOTOS, (1, 6, 3), strict=True)):
        (exif := Image.Exif())[274] = tag
        Image.fromarray(photo).save(tmp_path / f"{number}.jpg", exif=exif)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def read_and_spoil(path):
        result = from_path(path)
        with open(path, "wb"):  # noqa: PTH123
            return result

    device = fit(tmp_path, read_and_spoil)
    assert device.fits and "EXIF" in device.summary
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_random_function_is_said_to_be_so():
    steps = itertools.cycle([1, 1, 1, -1])
    with pytest.raises(ungarble.InputError, match="is random"):
        diff(lambda x: x[:, :: next(steps)], from_array, PHOTOS)


def test_a_function_that_takes_no_form_is_refused_with_each_error():
    with pytest.raises(ungarble.InputError, match=r"for an array.* for a path.* for bytes"):
        fit(PHOTOS, lambda x: x.missing)
