"""Programs in the MPS format, free or fixed, with the additions of the common writers."""

import math
import re
from pathlib import Path

from ungarble._core import InputError
from ungarble.optimize.formats.draft import Draft, Row, written_by
from ungarble.optimize.programs import Program

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([ed][-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
_FIELDS = ((1, 3), (4, 12), (14, 22), (24, 36), (39, 47), (49, 61))  # of the fixed format
_ROW_SECTIONS = ("ROWS", "LAZYCONS", "USERCUTS")
_HEADINGS = ("NAME", "OBJSENSE", "OBJSENS", "OBJNAME")  # their value may be on the same line
_SECTIONS = (*_HEADINGS, *_ROW_SECTIONS, "COLUMNS", "RHS", "RANGES", "BOUNDS", "ENDATA")
_NOT_LINEAR = re.compile(r"SOS|SETS|Q(UADOBJ|C?MATRIX|SECTION)|CSECTION|INDICATORS|GENCONS|PWLOBJ")
_PULP_SENSE = re.compile(r"\*\s*SENSE\s*:\s*(\w+)", re.IGNORECASE)


def read_mps(path: Path, lines: list[str]) -> Program:
    try:
        return _Reader(path, lines, fixed=False).read()
    except InputError as error:
        try:  # names with spaces in them can be told apart only by their columns
            return _Reader(path, lines, fixed=True).read()
        except InputError:
            raise error from None


class _Reader:
    def __init__(self, path: Path, lines: list[str], fixed: bool) -> None:
        self._draft, self._lines, self._fixed = Draft(path), lines, fixed
        self._rows: dict[str, tuple[str, Row]] = {}  # each with its kind: N, L, G or E
        self._values: dict[str, dict[str, float]] = {"RHS": {}, "RANGES": {}}
        self._sets: dict[str, str] = {}  # the name that a section gives to its values
        self._bounded: set[str] = set()
        self._objective, self._integer = "", False

    def read(self) -> Program:
        draft, lines, section = self._draft, self._lines, ""
        for draft.line, line in enumerate(lines, 1):
            if not (words := line.split()) or words[0].startswith("*"):
                if sense := _PULP_SENSE.match(line.strip()):
                    self._entry("OBJSENSE", [sense[1]])
                continue
            first, indented = words[0].upper(), line[0].isspace()
            if (len(words) == 1 or not indented) and _NOT_LINEAR.fullmatch(first):
                raise draft.error(f"only linear programs can be solved, and this has {first}")
            if (first in _SECTIONS and len(words) == 1) or (
                first in _HEADINGS and not indented and not self._rows
            ):
                section, words = first, [] if first == "NAME" else words[1:]
                if section == "ENDATA" and not _has_more(lines[draft.line :]):
                    return self._finished()
            elif self._fixed and section not in _HEADINGS:
                words = self._fields(line)
            if words:
                self._entry(section, words)
        raise InputError(f"{draft.path} is cut short, or is not an MPS file: it has no ENDATA")

    def _fields(self, line: str) -> list[str]:
        words = [word for start, stop in _FIELDS if (word := line[start:stop].strip())]
        if " ".join(words).split() != line.split():
            raise self._draft.error("the fields are not in their columns")
        return words

    def _entry(self, section: str, words: list[str]) -> None:
        if len(words) > 3 and words[3].startswith("$") and words[3] not in self._rows:
            words = words[:3]  # the rest is a comment
        if section.startswith("OBJSENS"):
            if not re.fullmatch(r"M(AX|IN)(IMI[SZ]E|IMUM)?", sense := " ".join(words).upper()):
                raise self._draft.error(f"the sense {sense!r} is neither MAX nor MIN")
            self._draft.maximise = sense.startswith("MAX")
        elif section == "OBJNAME":
            self._objective = " ".join(words)
        elif section in _ROW_SECTIONS:
            self._row(words)
        elif section == "COLUMNS":
            self._column(words)
        elif section in self._values:
            self._one_set(section, words[: len(words) % 2])
            self._pairs(words[len(words) % 2 :], self._values[section])
        elif section == "BOUNDS":
            self._bound(words[0].upper(), words[1:])
        else:
            raise self._draft.error(f"{words[0]!r} is in no section of an MPS file")

    def _row(self, words: list[str]) -> None:
        kind = words[0].upper()
        if kind == "N" and len(words) == 6:
            raise self._draft.error("only one objective can be solved for, and this ranks several")
        if len(words) != 2 or kind not in ("N", "L", "G", "E") or words[1] in self._rows:
            raise self._draft.error("expected N, L, G or E, and the name of a new row")
        self._rows[words[1]] = kind, Row()
        if kind == "N":
            self._objective = self._objective or words[1]

    def _column(self, words: list[str]) -> None:
        marks = [word.strip("'\"").upper() for word in words[-2:]]
        if marks in (["MARKER", "INTORG"], ["MARKER", "INTEND"]):
            self._integer = marks[1] == "INTORG"
            return
        self._draft.variable(name := words[0]).integer |= self._integer
        for row, value in self._pairs(words[1:], {}).items():
            if name in (terms := self._rows[row][1].terms):
                raise self._draft.error(f"{name} has a second coefficient in {row}")
            terms[name] = value

    def _pairs(self, words: list[str], values: dict[str, float]) -> dict[str, float]:
        """Add to `values` the number that follows each row's name."""
        if not words or len(words) % 2:
            raise self._draft.error("expected a name, and then rows with a number each")
        for row, word in zip(words[::2], words[1::2], strict=True):
            if row not in self._rows or row in values:
                raise self._draft.error(f"{row!r} is not a row, or has two values")
            values[row] = self._number(word)
        return values

    def _number(self, word: str) -> float:
        if not _NUMBER.fullmatch(word):
            raise self._draft.error(f"{word!r} is not a number")
        return float(word.lower().replace("d", "e"))

    def _one_set(self, section: str, name: list[str]) -> None:
        if name and self._sets.setdefault(section, name[0]) != name[0]:
            raise self._draft.error(f"{name[0]} is a second set of {section}: keep only one")

    def _bound(self, kind: str, words: list[str]) -> None:
        draft, value = self._draft, 0.0
        if kind in ("SC", "SI"):
            raise draft.error("semi-continuous variables cannot be solved for")
        if kind not in ("UP", "LO", "FX", "LI", "UI", "FR", "MI", "PL", "BV") or not words:
            raise draft.error(f"expected a kind of bound and a variable, not {kind!r}")
        if words[1:] and written_by("OR-Tools", self._lines):  # its unused variables have no column
            draft.variable(words[1])
        if kind in ("UP", "LO", "FX", "LI", "UI") or words[-1] not in draft.variables or words[2:]:
            words, value = words[:-1], self._number(words[-1])
        if len(words) not in (1, 2) or words[-1] not in draft.variables:
            raise draft.error(f"{' '.join(words[-1:])!r} is not a variable")
        self._one_set("BOUNDS", words[:-1])
        self._bounded.add(words[-1])
        variable = draft.variables[words[-1]]
        variable.integer |= kind in ("LI", "UI", "BV")
        if kind in ("LO", "LI", "FX", "MI", "FR", "BV"):
            variable.lower = {"MI": -math.inf, "FR": -math.inf, "BV": 0}.get(kind, value)
            variable.has_lower = True
        if kind in ("UP", "UI", "FX", "PL", "FR", "BV"):
            variable.upper = {"PL": math.inf, "FR": math.inf, "BV": 1}.get(kind, value)

    def _finished(self) -> Program:
        draft, sides, ranges = self._draft, self._values["RHS"], self._values["RANGES"]
        if self._objective:
            if self._rows.get(self._objective, "?")[0] != "N":
                raise InputError(f"{draft.path} has no N row called {self._objective}")
            draft.costs = self._rows[self._objective][1].terms
            # The constant is on the right, and so negated, for all writers but GLPK.
            sign = 1 if written_by("GLPK", self._lines) else -1
            draft.offset = sign * sides.get(self._objective, 0.0)
        for name, (kind, row) in self._rows.items():
            side, width = sides.get(name, 0.0), ranges.get(name, 0 if kind == "E" else math.inf)
            if kind == "L" or (kind == "E" and width < 0):
                draft.rows.append(Row(row.terms, _beyond(side, -abs(width)), side))
            elif kind != "N":
                draft.rows.append(Row(row.terms, side, _beyond(side, abs(width))))
        for name, variable in draft.variables.items():
            if variable.integer and name not in self._bounded:
                variable.upper = 1
        return draft.finished()


def _beyond(side: float, width: float) -> float:
    return width if math.isinf(width) else side + width


def _has_more(lines: list[str]) -> bool:
    """Some writers put quadratic terms in a second part, after the first ENDATA."""
    return any(_NOT_LINEAR.match(line) or line.startswith("NAME") for line in lines)
