"""A program while it is being read, with its variables by name."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse

from ungarble._core import InputError
from ungarble.optimize.programs import INFINITE, Program


@dataclass
class Variable:
    place: int
    lower: float = 0.0
    upper: float = math.inf
    integer: bool = False


@dataclass
class Row:
    terms: dict[str, float] = field(default_factory=dict)
    low: float = -math.inf
    high: float = math.inf


@dataclass
class Draft:
    path: Path
    line: int = 0  # the one that is being read
    variables: dict[str, Variable] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    costs: dict[str, float] = field(default_factory=dict)
    offset: float = 0.0
    maximise: bool = False

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}")

    def variable(self, name: str) -> Variable:
        """The variable of that name, which is new if it has not been named before."""
        if name not in self.variables:
            self.variables[name] = Variable(len(self.variables))
        return self.variables[name]

    def finished(self) -> Program:
        if not (variables := list(self.variables.values())):
            raise InputError(f"{self.path} is not a program: it has no variables")
        matrix = sparse.csr_array(
            (
                np.array([value for row in self.rows for value in row.terms.values()], float),
                [self.variables[name].place for row in self.rows for name in row.terms],
                np.cumsum([0, *(len(row.terms) for row in self.rows)]),
            ),
            (len(self.rows), len(variables)),
        )
        try:
            return Program(
                np.array([self.costs.get(name, 0.0) for name in self.variables]),
                matrix,
                _ends([row.low for row in self.rows]),
                _ends([row.high for row in self.rows]),
                _ends([each.lower for each in variables]),
                _ends([each.upper for each in variables]),
                np.array([each.integer for each in variables]),
                self.maximise,
                self.offset,
                tuple(self.variables),
            )
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None


def _ends(values: list[float]) -> np.ndarray:
    ends = np.array(values, float)
    return np.where(np.abs(ends) >= INFINITE, np.copysign(np.inf, ends), ends)
