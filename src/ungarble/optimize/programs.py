"""Mixed integer programs: from arrays, or from `.mps` and `.lp` files, which HiGHS reads."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import highspy
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ungarble._core import Array, InputError
from ungarble._text import read_text


@dataclass(frozen=True, eq=False)
class Program:
    """The best `costs @ x + offset`, with `low <= matrix @ x <= high` and `lower <= x <= upper`."""

    costs: Array
    matrix: sparse.csc_array
    low: Array
    high: Array
    lower: Array
    upper: Array
    integer: Array
    maximise: bool = False
    offset: float = 0.0
    names: tuple[str, ...] = ()

    def highs(self, relaxed: bool) -> Any:
        """A quiet solver that holds this program, always as a minimisation."""
        model, sign = highspy.HighsLp(), -1 if self.maximise else 1
        model.num_row_, model.num_col_ = self.matrix.shape
        model.col_cost_, model.offset_ = sign * self.costs, sign * self.offset
        model.col_lower_, model.col_upper_ = self.lower, self.upper
        model.row_lower_, model.row_upper_ = self.low, self.high
        held = model.a_matrix_
        held.start_, held.index_, held.value_ = (
            self.matrix.indptr,
            self.matrix.indices,
            self.matrix.data,
        )
        if not relaxed:
            model.integrality_ = [highspy.HighsVarType(int(whole)) for whole in self.integer]
        solver = highspy.Highs()
        solver.setOptionValue("output_flag", False)
        if solver.passModel(model) == highspy.HighsStatus.kError:
            raise InputError("the program has a coefficient or a bound that is out of range")
        return solver


def program(
    costs: ArrayLike,
    matrix: ArrayLike | sparse.sparray,
    *,
    low: ArrayLike = -np.inf,
    high: ArrayLike = np.inf,
    lower: ArrayLike = 0,
    upper: ArrayLike = np.inf,
    integer: ArrayLike = True,
    maximise: bool = False,
) -> Program:
    """A program from arrays. By default every variable is a whole number, and not negative."""
    try:
        weights = np.asarray(costs, float)
        rows = sparse.csc_array(
            matrix if sparse.issparse(matrix) else np.atleast_2d(np.asarray(matrix)), dtype=float
        )
        sides = [np.broadcast_to(np.asarray(each, float), rows.shape[0]) for each in (low, high)]
        ends = [np.broadcast_to(np.asarray(each, float), rows.shape[1]) for each in (lower, upper)]
        whole = np.broadcast_to(np.asarray(integer, bool), rows.shape[1])
    except (TypeError, ValueError) as error:
        raise InputError(f"the arrays do not make a program: {error}") from error
    if weights.shape != whole.shape:
        raise InputError(f"{weights.size} costs do not fit a matrix of {rows.shape[1]} columns")
    if (
        not np.isfinite([*weights, *rows.data]).all()
        or np.isnan(np.concatenate(sides + ends)).any()
    ):
        raise InputError("the program holds NaN, or an infinite coefficient")
    return Program(weights, rows, sides[0], sides[1], ends[0], ends[1], whole, maximise)


def read_program(path: Path) -> Program:
    text, solver = read_text(path), highspy.Highs()
    if path.suffix.lower() == ".mps":
        _check_mps(path, text)
    with tempfile.TemporaryDirectory() as folder:
        copy, log = Path(folder, "model" + path.suffix.lower()), Path(folder, "log")
        copy.write_text(text + "\n", encoding="utf-8")
        solver.setOptionValue("log_to_console", False)
        solver.setOptionValue("log_file", str(log))
        status = solver.readModel(str(copy))
        solver.setOptionValue("output_flag", False)
        complaints = re.findall(
            r"(?:ERROR|WARNING): *(.*)", log.read_text(errors="replace").replace(str(copy), "it")
        )
    model = solver.getLp()
    if status == highspy.HighsStatus.kError or not model.num_col_:
        raise InputError(
            f"{path} is not a program: {complaints[0] if complaints else 'it has no variables'}"
        )
    kinds = np.array([int(kind) for kind in model.integrality_] or [0] * model.num_col_)
    if kinds.max() > 1 or solver.getHessianNumNz():
        raise InputError(f"{path} has quadratic terms or semi-continuous variables")
    held = model.a_matrix_
    matrix = sparse.csc_array(
        (held.value_, held.index_, held.start_), (model.num_row_, model.num_col_)
    )
    return Program(
        np.array(model.col_cost_),
        matrix,
        np.array(model.row_lower_),
        np.array(model.row_upper_),
        np.array(model.col_lower_),
        np.array(model.col_upper_),
        kinds == 1,
        model.sense_ == highspy.ObjSense.kMaximize,
        model.offset_,
        tuple(model.col_names_),
    )


def _check_mps(path: Path, text: str) -> None:
    """HiGHS takes a word for zero and passes over unknown rows, which would change the answer."""
    section, rows, spaced = "", set(), False
    for number, line in enumerate(text.splitlines(), 1):
        words = line.split()
        if not words or line.startswith("*"):
            continue
        if not line[0].isspace() and (len(words) == 1 or words[0] in ("NAME", "OBJSENSE")):
            section = words[0].upper()
        elif section == "ROWS":
            rows.add(words[-1])
            spaced |= len(words) > 2  # the fixed format allows names with spaces
        elif section in ("COLUMNS", "RHS", "RANGES") and "'MARKER'" not in words and not spaced:
            pairs = words[len(words) % 2 :]
            for row, value in zip(pairs[::2], pairs[1::2], strict=True):
                if row not in rows or not re.fullmatch(
                    r"[-+]?(\d+\.?\d*|\.\d+)([eEdD][-+]?\d+)?", value
                ):
                    raise InputError(
                        f"{path}, line {number}: {row} {value} is not a row and a number"
                    )
        if section == "ENDATA":
            return
    raise InputError(f"{path} is cut short, or is not an MPS file: it has no ENDATA")
