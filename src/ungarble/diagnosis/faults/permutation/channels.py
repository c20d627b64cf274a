"""Recover a permutation that moved single samples, so that the channels were shuffled in too."""

import warnings

import numpy as np

from ungarble._core import Array
from ungarble._scipy import distance, sparse_linalg, vq
from ungarble.diagnosis.faults.permutation.recovery import Recovery, recover
from ungarble.transforms import TURNS

COMPONENTS = 24
MOST_SAMPLES = 3 * 128 * 128


def channels_move_together(images: Array) -> bool:
    """Within a pixel, channels are related. Shuffled apart, they are as unlike as any samples."""
    if images.shape[3] == 1:
        return True
    samples = images[:64, ..., :2].astype(np.float64)
    samples -= samples.mean(axis=(1, 2), keepdims=True)
    energy = np.sqrt((samples**2).sum(axis=(1, 2)).prod(axis=1)) + 1e-12
    return bool(np.abs(samples.prod(axis=3).sum(axis=(1, 2)) / energy).mean() > 0.2)


def recover_samples(images: Array) -> Recovery | None:
    """Sort the samples into channels, recover each as a grey picture, and line those up."""
    count, height, width, channels = images.shape
    if channels != 3 or images[0].size > MOST_SAMPLES:
        return None
    samples = images.reshape(count, -1).astype(np.float32)
    samples -= samples.mean(axis=1, keepdims=True)
    planes, doubtful = [], 0
    for members in _sort_into_channels(samples, channels):
        if (found := recover(samples[:, members].reshape(count, height, width, 1))) is None:
            return None
        planes.append(members[found.places][None, :, :, None])
        doubtful += found.doubtful

    def apart(first: Array, second: Array) -> float:
        return float(np.abs(samples[:200, first.ravel()] - samples[:200, second.ravel()]).mean())

    for k in range(1, channels):
        turned = [
            each for turn in TURNS if (each := turn.apply(planes[k])).shape == planes[0].shape
        ]
        planes[k] = min(turned, key=lambda plane: apart(plane, planes[0]))
    # Green lies between the other two.
    green = planes.pop(
        int(np.argmin([sum(apart(one, other) for other in planes) for one in planes]))
    )
    return Recovery(np.concatenate([planes[0], green, planes[1]], axis=3)[0], doubtful)


def _sort_into_channels(samples: Array, channels: int) -> list[Array]:
    """A sample's place varies smoothly along the leading components, and its channel in steps."""
    rank = min(COMPONENTS, len(samples) - 1)
    points = sparse_linalg.svds(samples, rank, v0=np.ones(min(samples.shape)))[2].T.astype(
        np.float64
    )
    results = []
    for component in points.T:
        thirds = np.array_split(points[np.argsort(component)], channels)
        with warnings.catch_warnings(action="ignore"):  # an empty cluster just loses
            centres, labels = vq.kmeans2(points, np.array([t.mean(axis=0) for t in thirds]), 20)
        results.append((((points - centres[labels]) ** 2).sum(), centres))
    distances = distance.cdist(points, min(results, key=lambda result: result[0])[1])
    members: list[list[int]] = [[] for _ in range(channels)]
    for sample in np.argsort(-np.diff(np.sort(distances), axis=1)[:, 0]):  # the clearest first
        with_room = [k for k in range(channels) if len(members[k]) < len(points) // channels]
        members[min(with_room, key=distances[sample].__getitem__)].append(sample)
    return [np.array(each) for each in members]
