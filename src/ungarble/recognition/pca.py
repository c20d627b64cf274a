"""Principal component analysis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ungarble._core import Array, InputError


@dataclass(frozen=True, eq=False)
class Components:
    """The principal components of some rows.

    Attributes:
        mean: Of the rows.
        axes: (components, measurements), each of unit length with its largest entry positive.
        eigenvalues: Of the scatter matrix; divide by one less than the rows for variances.

    Example:
        >>> line = pca([[0, 0], [3, 4], [6, 8]])
        >>> line.project([[6, 8]]).round(6).tolist(), line.reconstruct([[10]]).round(6).tolist()
        ([[5.0]], [[9.0, 12.0]])
    """

    mean: Array
    axes: Array
    eigenvalues: Array

    def project(self, rows: ArrayLike) -> Array:
        """The coordinates of (n, measurements) rows along the axes: (n, components)."""
        return (np.asarray(rows) - self.mean) @ self.axes.T

    def reconstruct(self, coordinates: ArrayLike) -> Array:
        """The rows that have these (n, components) coordinates: (n, measurements)."""
        return np.asarray(coordinates) @ self.axes + self.mean


def pca(rows: ArrayLike, components: int | None = None) -> Components:
    """Find the axes along which some rows vary most.

    Args:
        rows: (observations, measurements).
        components: How many axes to keep. By default, and at most, as many as the data has.

    Returns:
        The mean and the axes, the leading one first.

    Example:
        >>> pca([[0, 0], [3, 4], [6, 8]]).axes.round(6).tolist()
        [[0.6, 0.8]]
    """
    data = np.asarray(rows, np.float64)
    if data.ndim != 2 or len(data) < 2 or not np.isfinite(data).all():
        raise InputError(
            f"PCA needs two or more rows of finite numbers, not the shape {data.shape}"
        )
    if components is not None and components < 1:
        raise InputError(f"the number of components must be positive, not {components}")
    centred = data - data.mean(axis=0)
    wide = len(data) < data.shape[1]  # then the products of the rows are the smaller matrix
    values, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = np.flatnonzero(values > 1e-12 * values[-1])[::-1][:components]
    axes = (vectors[:, kept] / np.sqrt(values[kept])).T @ centred if wide else vectors[:, kept].T
    signs = np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1))
    return Components(data.mean(axis=0), axes * signs, values[kept])
