"""Programs in CPLEX's LP format, as solvers and modelling tools write it, or as people type it."""

import math
import re
from pathlib import Path

from ungarble._core import InputError
from ungarble.optimize.formats.draft import Draft, Row, Variable, written_by
from ungarble.optimize.formats.lp_slips import Mentions, refuse_slips
from ungarble.optimize.formats.lp_tokens import HEADINGS, Token, tokens
from ungarble.optimize.programs import Program

Sum = tuple[dict[str, float], float]  # the coefficients by name, and the constant
_GLPK_CONSTANT = re.compile(r"\\\* constant term = ([-+]?[\d.]+(e[-+]?\d+)?) \*\\")
# The format allows these signs in a name, but here they were surely meant as arithmetic.
_ARITHMETIC = re.compile(r"^[,/;]|[;,]$|^\w+/[\d.]+$|^\([^)]*$|^[^(]*\)$|^\(\w+\)$|[\u2212\u2013]")


def read_lp(path: Path, lines: list[str]) -> Program:
    draft = Draft(path)
    _Reader(draft, lines).read()
    draft.offset += sum(float(found[1]) for found in map(_GLPK_CONSTANT.match, lines) if found)
    return draft.finished()


class _Reader:
    def __init__(self, draft: Draft, lines: list[str]) -> None:
        self._draft, self._tokens = draft, tokens(lines)
        self._next, self._after = next(self._tokens), next(self._tokens)
        self._heading = self._next
        self._binaries: list[str] = []
        self._mentions = Mentions()
        # OR-Tools states a lower bound of 0, and leaves out one of minus infinity.
        self._unstated = {">": -math.inf} if written_by("OR-Tools", lines) else {}

    def read(self) -> None:
        draft = self._draft
        if self._take().kind not in ("minimise", "maximise"):
            raise InputError(
                f"{draft.path} is not a program in CPLEX's LP format, "
                "which begins with Minimize or Maximize"
            )
        draft.maximise = self._heading.kind == "maximise"
        self._skip("label")
        if not self._at_heading():
            draft.costs, draft.offset = self._sum()
        if not self._at_heading():
            raise self._unexpected("a sign, or Subject To")
        while self._next.kind != "end":
            if self._next.kind in ("minimise", "maximise"):
                raise self._unexpected("only one objective")
            self._heading = self._take()
            while not self._at_heading():
                self._statement(self._heading.kind)
        self._take()
        if self._next.kind:
            raise self._unexpected("nothing after End")
        refuse_slips(draft, self._mentions)
        for variable in map(draft.variable, self._binaries):
            variable.lower, variable.upper = max(variable.lower, 0), min(variable.upper, 1)

    def _take(self) -> Token:
        token, self._next, self._after = self._next, self._after, next(self._tokens)
        self._draft.line = token.line
        return token

    def _skip(self, kind: str) -> bool:
        return self._next.kind == kind and bool(self._take())

    def _unexpected(self, expected: str) -> InputError:
        token = self._take()
        if token.kind == "other":
            return self._draft.error("quadratic terms and indicators cannot be solved for")
        found = repr(token.text) if token.kind else token.text
        return self._draft.error(f"expected {expected}, not {found}")

    def _at_heading(self) -> bool:
        """Whether a section begins here. A variable too may be called `bin` or `end`."""
        token = self._next
        if not token.kind:
            raise InputError(f"{self._draft.path} is cut short: it has no End")
        if token.kind not in HEADINGS:
            return False
        if self._after.line == token.line and self._after.kind == "sign":
            return token.kind == "constraints" and token.text not in self._draft.variables
        if token.text not in self._draft.variables or not self._after.kind:
            return True
        if (token.indented, token.text.islower()) == (
            self._heading.indented,
            self._heading.text.islower(),
        ):
            raise self._unexpected("a heading or a variable, but this could be either; rename it")
        return False

    def _statement(self, section: str) -> None:
        if section == "constraints":
            self._row()
        elif section == "bounds":
            self._bound()
        elif section == "unsupported":
            raise self._draft.error(f"the section {self._heading.text} cannot be solved for")
        else:
            self._integer(binary=section == "binaries")

    def _row(self) -> None:
        draft, labelled, line = self._draft, self._skip("label"), self._next.line
        terms, limits = self._comparison(empty=labelled and self._next.kind == "comparison")
        if self._next.kind == "number" and self._next.line == draft.line:
            raise self._unexpected("the end of the line, or a number without spaces")
        if not labelled and draft.line > line and len({*limits.values()}) > 1:
            raise draft.error("this may end a range or be a row of its own: label the rows")
        draft.rows.append(Row(terms, limits.get(">", -math.inf), limits.get("<", math.inf)))

    def _sum(self, wraps: bool = True) -> Sum:
        """Terms with signs between them. Unless it `wraps`, the sum ends with its line."""
        terms: dict[str, float] = {}
        constant = 0.0
        while True:
            name, value = self._term(wraps)
            if name:
                terms[name] = terms.get(name, 0) + value
            else:
                constant += value
            if self._next.kind != "sign" or not (wraps or self._next.line == self._draft.line):
                return terms, constant

    def _term(self, wraps: bool) -> tuple[str, float]:
        value = 1.0
        while self._next.kind == "sign":
            value *= -1 if self._take().text == "-" else 1
        if self._next.kind == "number":
            value *= float(text := self._take().text)
            named = self._next.kind == "name" and (wraps or self._next.line == self._draft.line)
            if not (named or self._skip("times")):
                self._mentions.constants.setdefault(text, self._draft.line)
                return "", value
        if self._next.kind != "name" and self._next.kind not in HEADINGS:
            raise self._unexpected("a number or a variable")
        if (name := self._take().text) not in self._draft.variables and _ARITHMETIC.search(name):
            raise self._draft.error(
                f"{name!r} is not a variable: write numbers as 1234.5, and terms as 0.5 x"
            )
        self._variable(name)
        return name, value

    def _variable(self, name: str) -> Variable:
        self._mentions.add(name, self._draft.line)
        return self._draft.variable(name)

    def _relation(self) -> str:
        if self._next.kind != "comparison":
            raise self._unexpected("a sign, <=, >= or =")
        return self._take().text.strip("=") or "="

    def _comparison(self, empty: bool = False) -> tuple[dict[str, float], dict[str, float]]:
        """`sum <= sum`, or `number <= sum <= number`: the terms, and their limits by relation.

        HiGHS writes nothing on the left of a row that is `empty`.
        """
        (left, start), relation = ({}, 0.0) if empty else self._sum(), self._relation()
        numbered = self._next.kind == "number"
        right, end = self._sum(wraps=not (left or empty) and self._heading.kind != "bounds")
        if left or empty:
            self._mentions.as_unit.update(list(right) if numbered and len(right) == 1 else [])
            left |= {name: left.get(name, 0) - value for name, value in right.items()}
            limits = {relation: end - start}
        else:
            limits = {{"<": ">", ">": "<"}.get(relation, "="): start - end}
        if self._next.kind == "comparison":
            second, (terms, last) = self._relation(), self._sum(wraps=False)
            if left or terms or second != relation or second == "=":
                raise self._draft.error("a range must read: number <= terms <= number")
            limits[second] = last - end
        return left or right, dict.fromkeys("<>", limits["="]) if "=" in limits else limits

    def _bound(self) -> None:
        if self._after.text.lower() == "free" and self._after.line == self._next.line:
            terms, limits = {self._take().text: 1.0}, {">": -math.inf, "<": math.inf}
            self._take()
        else:
            terms, limits = self._comparison()
        if list(terms.values()) != [1]:
            raise self._draft.error("a bound compares one plain variable with a number")
        variable, limits = self._variable(*terms), self._unstated | limits
        variable.has_lower |= ">" in limits
        variable.lower = limits.get(">", variable.lower)
        variable.upper = limits.get("<", variable.upper)

    def _integer(self, binary: bool) -> None:
        if self._next.kind != "name" and self._next.kind not in HEADINGS:
            raise self._unexpected("a variable")
        self._variable(name := self._take().text).integer = True
        self._binaries += [name] * binary
