"""Telling a pipeline that reads EXIF orientations from one that does not."""

from collections.abc import Sequence

import numpy as np

from ungarble._core import Array
from ungarble.devices.alignment.landmarks import find_landmarks
from ungarble.transforms.pipelines.placing import homography


def follows_exif(
    stored: Sequence[Array], upright: Sequence[Array], afters: Sequence[Array], tags: Sequence[int]
) -> bool:
    """Whether a pipeline turned photographs by their tags.

    If so, those that have one come out the same way round as the others; or upright, if all have.
    """

    def way_round(before: Array, after: Array) -> Array:
        view = find_landmarks(before, after)
        linear = homography(view.new, view.old, False)[:2, :2] if view else np.zeros((2, 2))
        return linear / (np.abs(linear).max() + 1e-12)

    plain = next((k for k, tag in enumerate(tags) if tag == 1), None)
    usual = np.eye(2) if plain is None else way_round(stored[plain], afters[plain])
    tagged = [k for k, tag in enumerate(tags) if tag != 1][:2]
    ignored, followed = (
        sum((way_round(side[k], afters[k]) * usual).sum() for k in tagged)
        for side in (stored, upright)
    )
    return bool(followed > ignored)
