"""Slips in a typed LP file that the format would take for another program.

Nearly any word is a legal name, so `x,y`, `$3x` or the `hours` of `<= 10 hours` would each make a
new variable. They show only once the whole file has been read.
"""

import difflib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ungarble.optimize.formats.draft import Draft

_SIGNS = re.compile(r"[,;/!%\u00b7\u00d7\u00f7\u22c5\u00b2\u00b3]|^[$\u20ac\u00a3]")
_SPELLINGS = ("bounds", "binary", "binaries", "generals", "integers")


@dataclass
class Mentions:
    """Where the file names its variables."""

    lines: dict[str, int] = field(default_factory=dict)  # of the first mention
    counts: Counter[str] = field(default_factory=Counter)
    as_unit: Counter[str] = field(default_factory=Counter)  # as in `<= 10 hours`
    constants: dict[str, int] = field(default_factory=dict)  # as written, each with its line

    def add(self, name: str, line: int) -> None:
        self.lines.setdefault(name, line)
        self.counts[name] += 1


def refuse_slips(draft: Draft, mentions: Mentions) -> None:
    if slip := next(_slips(draft, mentions), None):
        draft.line, cause = slip
        raise draft.error(cause)


def _slips(draft: Draft, mentions: Mentions) -> Iterator[tuple[int, str]]:
    used = set(draft.costs).union(*(row.terms for row in draft.rows))
    for name, line in mentions.lines.items():
        parts = [part.lstrip("0123456789.") for part in _SIGNS.split(name) if part]
        if _SIGNS.search(name) and parts and used.issuperset(parts):
            yield line, f"{name!r} is not a variable: write terms as 0.5 x, and name one at a time"
        if mentions.as_unit[name] == mentions.counts[name]:
            yield line, f"{name!r} may be a unit or a remark: delete it, or give it a bound"
        listed = draft.variables[name].integer and mentions.counts[name] == 1
        if name not in used and (meant := _meant(name, used, listed)):
            yield line, f"{name!r} is in no constraint: is {meant} meant?"
    for text, line in mentions.constants.items():
        if (term := re.fullmatch(r"(?!1e)([\d.]+)(e\d+)", text, re.IGNORECASE)) and term[2] in used:
            yield (
                line,
                f"{text} may be a number or a term: write {term[1]} {term[2]}, or all digits",
            )


def _meant(name: str, used: set[str], listed: bool) -> str:
    """What a name that is in no row may stand for. Writers list unused variables too.

    One that is only `listed` among the integers may also be a misspelt heading.
    """
    if listed and name.lower() == "all":
        return "a list of every variable"
    likely = [each for each in (name.lower(), name.upper(), name.capitalize()) if each in used]
    likely += [each for each in name.split(",") if each in used]
    likely += difflib.get_close_matches(name.lower(), _SPELLINGS, cutoff=0.8) if listed else []
    return repr(likely[0]) if likely else ""
