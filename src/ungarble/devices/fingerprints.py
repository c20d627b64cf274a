"""The evidence that an image bears a device's fixed pattern.

The device's resampling is undone first. Then each sample of the zone is predicted from the clean
samples before it, once with the device's own offset and once with each offset that the pattern
has nearby. The ratio of the two likelihoods has a mean of one for any image that was made
without knowledge of the pattern, whatever it shows and however poor the prediction is. So their
product exceeds 1 / a with a chance of at most a, and its logarithm is the score.
"""

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble._scipy import ndimage
from ungarble.devices.marks.geometry import operator_of
from ungarble.transforms import Pattern, Transform, steps_of
from ungarble.transforms.resampling import Linear
from ungarble.transforms.resampling.linear import invert, value_range

_kernels = load_kernels("ungarble.devices._fingerprint_kernels")


def output_shape(transform: Transform, pattern: Pattern) -> tuple[int, ...]:
    last = steps_of(transform)[-1]
    return (
        (*last.target, pattern.offsets.shape[2])
        if isinstance(last, Linear)
        else pattern.offsets.shape
    )


def pattern_scores(transform: Transform, pattern: Pattern, images: Array) -> Array:
    steps = steps_of(transform)
    later = tuple(step for step in steps[steps.index(pattern) :] if isinstance(step, Linear))
    offsets, known = pattern.offsets, np.zeros(pattern.offsets.shape, bool)
    known[pattern.zone] = ~pattern.unknown[pattern.zone]
    samples, noise = images.astype(np.float32), 0.3
    if later and known.any():
        around = ndimage.maximum_filter(known.any(axis=2), 7)
        samples, noise = invert(operator_of(later), images, later[-1].truncated, around), 0.7
    elif later:  # shrunk too far to be undone, so it is looked for as it comes out
        offsets = operator_of(later)(offsets[None])[0]
        known = np.abs(offsets) > 0.5
    if not known.any():
        return np.zeros(len(images))
    low, high = pattern.limits or value_range(images.dtype)
    unit = 1.0 if images.dtype == np.uint8 else min(high - low, 10 * np.ptp(offsets)) / 255
    planes = (
        np.moveaxis(each, -1, -3) / unit for each in (samples, np.where(known, offsets, 1e9 * unit))
    )
    scaled_samples, scaled_offsets = (np.ascontiguousarray(each, np.float32) for each in planes)
    places = np.ascontiguousarray(np.argwhere(scaled_offsets < 1e8), np.int64)
    limits = max(low / unit, -1e9), min(high / unit, 1e9)
    return _kernels.score_pattern(scaled_samples, scaled_offsets, places, *limits, noise)
