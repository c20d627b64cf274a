"""Spaces in which faces are compared."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import linalg, ndimage
from scipy.spatial.distance import cdist

from ungarble._core import Array
from ungarble.recognition.pca import pca

Method = Literal["discriminant", "eigenfaces"]
COMPONENTS: dict[str, int] = {"eigenfaces": 50, "discriminant": 300}
SHRINKAGE = 0.05
MOST_ROWS = 1200  # that the components are found from


@dataclass(frozen=True, eq=False)
class FaceSpace:
    method: Method
    mean: Array
    axes: Array  # (dimensions, pixels), the most telling first

    def place(self, faces: Array) -> Array:
        """The coordinates of (n, height, width) faces."""
        points = (_measurements(faces, self.method) - self.mean) @ self.axes.T
        if self.method == "eigenfaces":
            return points
        return points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12)


def _measurements(faces: Array, method: Method) -> Array:
    if method == "eigenfaces":
        return faces.reshape(len(faces), -1)
    # On a log scale, light that is brighter or dimmer only adds a constant.
    logs = np.log(faces + 0.1 * faces.mean(axis=(1, 2), keepdims=True) + 1e-3).reshape(
        len(faces), -1
    )
    logs -= logs.mean(axis=1, keepdims=True)
    return logs / (logs.std(axis=1, keepdims=True) + 1e-6)


def views(faces: Array, people: Array, method: Method) -> tuple[Array, Array]:
    """The faces, and for the discriminant, copies that show how little a mirror or a nudge means.

    These also stand in for the second photograph that a person may lack.
    """
    if method == "eigenfaces":
        return faces, people
    nudge = faces.shape[2] / 40
    moves = [(nudge, 0), (-nudge, 0), (0, nudge), (0, -nudge)] * (len(faces) < 800)
    copies = [faces, *(ndimage.shift(faces, (0, *move), order=1, mode="nearest") for move in moves)]
    copies += [each[:, :, ::-1] for each in copies]
    return np.concatenate(copies), np.tile(people, len(copies))


def learn_space(faces: Array, people: Array, method: Method, components: int | None) -> FaceSpace:
    """The discriminant scales the principal components so that one person's faces vary alike in
    every direction, and then keeps the directions in which people differ."""
    rows = _measurements(faces, method)
    some = rows[np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS]]
    basis = pca(some, components or COMPONENTS[method])
    if method == "eigenfaces":
        return FaceSpace(method, basis.mean, basis.axes)
    points, labels = basis.project(rows), np.unique(people, return_inverse=True)[1]
    centres = np.array([points[labels == k].mean(axis=0) for k in range(labels.max() + 1)])
    within = np.atleast_2d(np.cov(points - centres[labels], rowvar=False))
    within += (SHRINKAGE * np.trace(within) / len(within) + 1e-9) * np.eye(len(within))
    spreads, directions = linalg.eigh(centres.T @ centres / len(centres), within)
    # Directions in which the gallery's people agree still count a little: strangers differ there.
    weights = np.sqrt((spreads.clip(0) + 0.1) / (spreads.clip(0) + 1.1))
    return FaceSpace(method, basis.mean, (directions * weights).T[::-1] @ basis.axes)


def distances(queries: Array, points: Array, people: Array, count: int) -> Array:
    """(queries, people): the distance to each person's nearest face; infinite if they have none."""
    apart = cdist(queries, points)
    return np.column_stack(
        [apart[:, people == k].min(axis=1, initial=np.inf) for k in range(count)]
    )
