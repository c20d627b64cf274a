"""The problem of the shortest round trip."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ungarble._core import Array, InputError


@dataclass(frozen=True, eq=False)
class Tour:
    """The problem of the shortest round trip through all cities.

    Attributes:
        distances: From the city of the row to that of the column. The diagonal is not used.
        places: The cities' coordinates, to draw them by.
        numbers: What a solution calls the cities; by default from 0.

    Example:
        >>> miles = np.array([0, 5, 2, 9])  # along one road
        >>> solve(Tour(abs(miles - miles[:, None]))).objective
        18.0
    """

    distances: Array
    places: Array | None = None
    numbers: Sequence[int] | None = None

    def __post_init__(self) -> None:
        matrix = np.asarray(self.distances)
        square = matrix.ndim == 2 and matrix.size > 0 and len(matrix) == matrix.shape[1]
        if not (square and (np.isfinite(matrix) | np.eye(len(matrix), dtype=bool)).all()):
            raise InputError("a tour needs a square matrix of finite distances")

    @cached_property
    def symmetric(self) -> bool:
        matrix = np.asarray(self.distances)
        return bool(np.allclose(matrix, matrix.T, rtol=1e-13, atol=0, equal_nan=True))

    def describe(self) -> dict[str, Any]:
        """Its kind, size and sense."""
        kind = "tour" if self.symmetric else "asymmetric tour"
        return {"kind": kind, "cities": len(self.distances), "sense": "minimise"}
