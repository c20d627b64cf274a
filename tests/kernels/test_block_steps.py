"""The quick sign of an error in a JPEG's scan."""

import numpy as np
import pytest

from tests.kernels.variants import bind, make_images

kernel = bind("diagnosis.evidence._step")
YCBCR = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]])


def rate_jogs(steps):
    count = steps.shape[1]
    for lag in (1, 2):
        for upper, lower in zip(steps, steps[lag:], strict=False):
            for x in range(3, count - 2):
                sign = np.sign(total := (upper[x:].sum() + lower[:x].sum()) / count)
                rest = upper[:x].sum() / (x + 3), lower[x:].sum() / (count - x + 3)
                yield abs(total) - 0.7 * max(sign * rest[0], sign * rest[1], 0)


def rate_image(image):
    planes = np.moveaxis(image @ YCBCR.T if image.shape[2] == 3 else image * 1.0, 2, 0)
    for k, plane in enumerate(planes):
        reach = [-4, -2, 1, 3] if k else [-2, -1, 0, 1]
        a, b, c, d = (plane[np.arange(8, len(plane) - 4, 8) + each] for each in reach)
        yield from rate_jogs((c - b) / (abs(c - b) + 2 * (abs(b - a) + abs(d - c)) + 3))


@pytest.mark.parametrize("shape", [(48, 48, 1), (61, 100, 3)])
def test_steps(shape):
    images = make_images(*shape)
    expected = [max(rate_image(each[:, ::2])) for each in images]
    np.testing.assert_allclose(kernel("rate_steps", images, 2), expected, atol=1e-4)
