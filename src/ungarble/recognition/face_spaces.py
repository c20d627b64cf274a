"""Spaces in which faces are compared."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ungarble._core import Array
from ungarble.recognition.descriptors import Descriptor, unit
from ungarble.recognition.pca import pca

Method = Literal["discriminant", "eigenfaces"]
COMPONENTS: dict[Descriptor, int] = {"pixels": 50, "gradients": 300}
SHRINKAGE = 1e-3  # the share of a person's variance from which a direction is damped
ONE_PICTURE = 1.25  # the distance from one picture counts as so many times that from a mean
REMOTE = 1.15  # times as far from the middle as most: people photographed alike stay within it
MOST_ROWS = 1000  # that the components are found from


@dataclass(frozen=True, eq=False)
class Described:
    """The descriptors of several views of each enrolled picture."""

    rows: Array
    pictures: Array  # the picture of each row
    owners: Array  # and its person
    kept: Array  # whether the row is matched against, or only learnt from

    @property
    def first_rows(self) -> Array:
        """Of each picture: its likeliest view."""
        return np.unique(self.pictures, return_index=True)[1]

    def __getitem__(self, chosen: Array) -> "Described":
        return Described(*(each[chosen] for each in vars(self).values()))


@dataclass(frozen=True, eq=False)
class FaceSpace:
    """Gradients lose their parts along the axes. Other descriptors are projected onto them."""

    descriptor: Descriptor
    mean: Array
    axes: Array  # (dimensions, measurements)

    @property
    def method(self) -> Method:
        return "eigenfaces" if self.descriptor == "pixels" else "discriminant"

    def place(self, rows: Array) -> Array:
        """The coordinates of descriptors."""
        centred = rows - self.mean
        along = centred @ self.axes.T
        if self.descriptor == "gradients":
            return centred - along @ self.axes
        return along if self.descriptor == "pixels" else unit(along)

    def distances(self, rows: Array, points: Array, owners: Array, count: int) -> Array:
        """(rows, people): how far descriptors are from each person, whose `points` are placed.

        A person who has no points is infinitely far.
        """
        people, table = np.unique(owners), np.full((len(rows), count), np.inf)
        compare = _by_angle if self.descriptor == "gradients" else _from_nearest
        table[:, people] = compare(self.place(rows), [points[owners == k] for k in people])
        return table


def _from_nearest(queries: Array, people: list[Array]) -> Array:
    return np.column_stack([_apart(queries, points).min(axis=1) for points in people])


def _by_angle(queries: Array, people: list[Array]) -> Array:
    """The distance between directions: to a person's mean, or to one picture if that is far nearer.

    The mean is less swayed by a pose or a light that two pictures share. A person who lies far out
    may only have been photographed in another way, as a stranger may be too, and counts as farther.
    """
    queries, means = unit(queries), np.array([points.mean(axis=0) for points in people])
    nearest = _from_nearest(queries, list(map(unit, people)))
    lengths = np.array([np.linalg.norm(points, axis=1).mean() for points in people])
    remoteness = (lengths / (REMOTE * np.median(lengths) + 1e-12)).clip(1) ** 2
    return remoteness * np.minimum(ONE_PICTURE * nearest, _apart(queries, unit(means)))


def learn_space(faces: Described, descriptor: Descriptor, components: int | None) -> FaceSpace:
    """Eigenfaces keep the directions in which the faces vary most. The discriminant damps those
    in which one person's faces vary, and keeps all others: so a face's distance from the space
    that the gallery spans counts in its distance from each person."""
    some = np.random.default_rng(0).permutation(len(faces.rows))[:MOST_ROWS]
    components = COMPONENTS[descriptor] if components is None else components
    if descriptor == "pixels":
        basis = pca(faces.rows[some], components)
        return FaceSpace(descriptor, basis.mean, basis.axes)
    people, owners = np.unique(faces.owners, return_inverse=True)
    centres = np.array([faces.rows[faces.owners == k].mean(axis=0) for k in people])
    varying = faces.rows[some] - centres[owners[some]]
    basis = pca(varying, components)
    lost = 1 - (1 + basis.eigenvalues / (SHRINKAGE * np.sum(varying**2))) ** -0.5
    axes = np.sqrt(lost)[:, None] * basis.axes
    return FaceSpace(descriptor, centres.mean(axis=0), axes.astype(np.float32))


def _apart(queries: Array, points: Array) -> Array:
    """Euclidean distances, by a product of matrices: far quicker than by differences."""
    queries, points = queries.astype(float), points.astype(float)
    squares = (queries**2).sum(axis=1)[:, None] + (points**2).sum(axis=1) - 2 * queries @ points.T
    return np.sqrt(squares.clip(0))
