"""Principal component analysis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ungarble._core import Array, InputError


@dataclass(frozen=True, eq=False)
class Components:
    mean: Array
    axes: Array  # (components, measurements), each of unit length with its largest entry positive
    eigenvalues: Array  # of the scatter matrix; divide by one less than the rows for variances

    def project(self, rows: ArrayLike) -> Array:
        return (np.asarray(rows) - self.mean) @ self.axes.T

    def reconstruct(self, coordinates: ArrayLike) -> Array:
        return np.asarray(coordinates) @ self.axes + self.mean


def pca(rows: ArrayLike, components: int | None = None) -> Components:
    """The leading axes of (observations, measurements); no more than the data has."""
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
