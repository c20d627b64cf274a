"""The words of an LP file: names, numbers, signs, comparisons, labels and headings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

HEADINGS = {
    "minimise": r"min(imi[sz]e|imum)?",
    "maximise": r"max(imi[sz]e|imum)?",
    "constraints": r"subject\s+to:?|such\s+that:?|s\.t\.?:?|st\.?|lazy\s+constraints|user\s+cuts",
    "bounds": r"bounds?",
    "unsupported": r"general\s+constraints|gen\s*cons|semi(s|-continuous)?|sos[12]?|pwl(obj)?",
    "generals": r"gen(erals?)?|int(egers?)?",
    "binaries": r"bin(ary|aries)?",
    "end": r"end",
}
# A heading begins its line. Before a colon or a comparison, the same word is a name.
_HEADING = re.compile(
    rf"\s*(?:{'|'.join(f'(?P<{kind}>{words})' for kind, words in HEADINGS.items())})"
    r"(?=\s|$)(?!\s*[:<>=])",
    re.IGNORECASE,
)
# Anything may stand between the brackets of an index, as in ship[New-York,2].
_NAME = r"[^\s\d.:<>=+*^\[\]\-](?:\[[^\s\]]*\]|[^\s:<>=+*^\[\]\-])*"
_TOKEN = re.compile(
    r"(?P<label>(?:^[^\s:<>=]+|" + _NAME + r")\s*:)"
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?)(?![^\s<>=]))"
    r"|(?P<other>->|<->|[\[\]^])|(?P<sign>[-+])|(?P<comparison>[<>]=?|=[<>=]?)|(?P<times>\*)"
    r"|(?P<name>" + _NAME + r")|(?P<stray>\S)"
)
_COMMENT = re.compile(r"\\\*.*?\*\\|\\.*")


class Token(NamedTuple):
    kind: str  # a key of HEADINGS, a group of _TOKEN, or "" after the last
    text: str
    line: int
    indented: bool = False  # of a heading


def tokens(lines: list[str]) -> Iterator[Token]:
    for number, line in enumerate(lines, 1):
        line = _COMMENT.sub(" ", line)
        if heading := _HEADING.match(line):
            yield Token(str(heading.lastgroup), heading[0].strip(), number, line[0].isspace())
            line = line[heading.end() :]
        for word in _TOKEN.finditer(line.strip()):
            yield Token(str(word.lastgroup), word[0], number)
    while True:
        yield Token("", "the end of the file", len(lines))
