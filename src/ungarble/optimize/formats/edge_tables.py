"""A list of edges as a table: its separator, comments, titles and weights."""

import re
from itertools import pairwise
from pathlib import Path

from ungarble._core import InputError
from ungarble._text import cells, number

Line = tuple[int, list[str]]  # its number in the file, and its cells

TITLE_LINES = 10  # how far down the titles may stand, below a caption
_ENDS = (
    ("source", "target"),
    ("source", "destination"),
    ("origin", "destination"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("start", "end"),
    ("tail", "head"),
)
_WEIGHTS = ("weight", "weights", "cost", "value")
_NOT_WEIGHTS = ("", "id", "index", "key", "label", "edgeid", "unnamed0")
_MISSING = ("nan", "na", "n/a", "#n/a", "null", "none", "inf", "infinity")
NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_POINTED = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")  # thousands, as in 1.200,5


def without_comments(path: Path, lines: list[tuple[int, str]]) -> list[Line]:
    """The cells of each line. One that begins with # is a comment, unless that is a node."""
    plain = [text for _, text in lines if not text.startswith(("#", "%", "```"))]
    unquoted = [re.sub(r'"[^"]*"', "", text) for text in plain[-100:]]
    separator = next(
        (
            each
            for each in "\t;|,"
            if 2 * sum(each in text for text in unquoted) > len(unquoted) or each in unquoted[-1]
            if each != "," or not re.fullmatch(r"[^\s,]+ +[^\s,]+ +\d+,[\d,.]+", unquoted[-1])
        ),
        " ",
    )
    rows = [(line, _trimmed(cells(text, separator)), text[0]) for line, text in lines]
    rows = [row for row in rows if row[1] and not row[1][0].startswith("```")]
    named = {word for _, words, first in rows for word in words[first in "#%" : 2]}
    known = {word for _, words, first in rows if first not in "#%" for word in words[:2]}
    kept = []
    for line, words, first in rows:
        like_edge = len(words) in (2, 3) and re.fullmatch(r"[#%][^\s#%]+", words[0])
        if first not in "#%" or (like_edge and words[0] in named):
            kept.append((line, words))
        elif not kept and _end_columns([_title(word) for word in words]):
            kept += [(line, words)] * (separator != " " and "NodeId" not in words[0])
        elif like_edge and words[1] in known and not words[0][1:].isdecimal():
            raise InputError(
                f"{path}, line {line}: {words[0]} may be a node or begin a comment. "
                f'Write "{words[0]}" for a node, or put a space after the {first}'
            )
    return kept


def _trimmed(words: list[str]) -> list[str]:
    while words and not words[-1]:
        words.pop()
    return words


def _title(word: str) -> str:
    return re.sub(r"[\W_]", "", word.lower())


def _end_columns(titles: list[str]) -> list[int]:
    """The columns of the two nodes: from and to, source_id and target_id, or id_1 and id_2."""
    for first, second in _ENDS:
        for place, title in enumerate(titles):
            other = title.replace(first, second, 1)
            if re.search(f"^{first}|{first}$", title) and other in titles:
                return [place, titles.index(other)]
    for place, (one, other) in enumerate(pairwise(titles)):
        stem = re.fullmatch(r"(\w*(?:node|vertex|id))[1a]", one)
        if stem and other in (stem[1] + "2", stem[1] + "b"):
            return [place, place + 1]
    return []


def titled(path: Path, rows: list[Line]) -> list[Line] | None:
    """The two nodes and the weight of each row, if titles say which they are."""
    for place, (line, words) in enumerate(rows[:TITLE_LINES]):
        titles = [_title(word) for word in words]
        body = [row for row in rows[place + 1 :] if row[1] != words]
        ends = _end_columns(titles) or ([] if place else _paired_titles(titles, body))
        nodes = {cell for _, each in body for k, cell in enumerate(each) if k in ends}
        # A flow network's nodes are called source and target too.
        if not ends or any(words[k] in nodes for k in ends):
            continue
        if len(words) == 3 and NUMERIC.fullmatch(words[2]):
            continue
        if not body:
            raise InputError(f"{path} has no edges below its titles")
        width = max(len(titles), 3)  # an untitled third column is the weight
        for below, each in body:
            if len(each) > width:
                raise InputError(f"{path}, line {below}: more cells than titles on line {line}")
        body = [(below, each + [""] * (width - len(each))) for below, each in body]
        _check_numbered_nodes(path, [(below, [each[k] for k in ends]) for below, each in body])
        columns = ends + ([2] if len(titles) == 2 else _weight_column(path, words, ends, body))
        return [(below, _trimmed([each[k] for k in columns])) for below, each in body]
    return None


def _check_numbered_nodes(path: Path, rows: list[Line]) -> None:
    """Refuse a line of units or a missing value, which would pass for nodes among numbered ones."""
    odd = [
        (line, ends) for line, ends in rows if not all(map(NUMERIC.fullmatch, filter(None, ends)))
    ]
    if 2 * len(odd) >= len(rows):
        return
    for line, ends in odd:
        units = odd == rows[:1] and not any(map(NUMERIC.fullmatch, ends))
        if units or any(end.lower() in _MISSING for end in ends):
            raise InputError(
                f"{path}, line {line}: {' and '.join(ends)} are not two numbered nodes, as the "
                "other lines have: remove that line, or correct it"
            )


def _paired_titles(titles: list[str], body: list[Line]) -> list[int]:
    """Titles such as u and v, or team1 and team2. Names of nodes look like that too, so these
    count only above numbered nodes or beside the title of a weight."""
    pair = titles[:2] in (["u", "v"], ["i", "j"], ["a", "b"]) or re.fullmatch(
        r"([a-z]{2,})[1a] \1[2b]", " ".join(titles[:2])
    )
    numbered = all(cell.isdecimal() for _, each in body for cell in each[:2])
    weighted = len(titles) == 3 and titles[2].isalpha()
    named = weighted and not any(NUMERIC.fullmatch(cell) for _, each in body for cell in each[:2])
    shared = named and {each[0] for _, each in body} & {each[1] for _, each in body if each[1:]}
    return [0, 1] if body and ((pair and (numbered or weighted)) or shared) else []


def _weight_column(path: Path, words: list[str], ends: list[int], body: list[Line]) -> list[int]:
    others = {k: _title(word) for k, word in enumerate(words) if k not in ends}
    for name in _WEIGHTS:
        if found := [k for k, title in others.items() if title == name]:
            return found[:1]
    numeric = [
        k
        for k, title in others.items()
        if title not in _NOT_WEIGHTS and any(re.match(r"\W?\d", each[k]) for _, each in body)
    ]
    if len(numeric) > 1:
        choices = " or ".join(words[k] for k in numeric)
        raise InputError(f"{path}: the weight could be {choices}: title one of them weight")
    return numeric


def weights(path: Path, rows: list[Line]) -> list[float]:
    """The number in each row, or 1 for none. The whole column says what a mark means."""
    given = [(line, words[0]) for line, words in rows if words]
    commas = [(line, word) for line, word in given if "," in word]
    thousands = all(re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", word) for _, word in commas)
    pointed = any(re.search(r"\.(?!\d{3}$)|,.*[.,]|^0\.", word) for _, word in given)
    if commas and thousands and not pointed:
        line, word = commas[0]
        raise InputError(
            f"{path}, line {line}: the weight {word} may be {word.replace(',', '')} or "
            f"{word.replace(',', '.')}: write it as one of those"
        )
    points = [(line, word) for line, word in given if "." in word]
    hundreds = any(re.fullmatch(r"[-+]?\d{3}", word) for _, word in given)
    if points and hundreds and not commas and all(_POINTED.fullmatch(word) for _, word in points):
        line, word = points[0]
        raise InputError(
            f"{path}, line {line}: beside weights in the hundreds, {word} may be "
            f"{word.replace('.', '')}: write that, or {word}0"
        )

    def plain(word: str) -> str:
        if thousands:
            return word.replace(",", "")
        if _POINTED.fullmatch(word):
            word = word.replace(".", "")
        return word.replace(",", ".")

    return [number(plain(words[0]), path, line) if words else 1.0 for line, words in rows]
