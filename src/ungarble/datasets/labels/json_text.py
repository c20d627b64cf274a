"""Parse JSON, and write it again in the style in which it was saved."""

import json
import re
from collections.abc import Sequence
from typing import Any

_STRING = r'"(?:[^"\\]|\\.)*"'
_INDENT = re.compile(r"\s*[\[{]\r?\n([ \t]*)")
_COLON = re.compile(rf"{_STRING}( ?: ?)")
_COMMA = re.compile(rf'(?:{_STRING}|[^",])*+(, ?)')


def _keep_all_keys(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return record


def parse_json(text: str) -> Any:
    """Parse a JSON text. Raises `ValueError` if it is malformed, or if parsing would lose a key."""
    try:
        return json.loads(text, object_pairs_hook=_keep_all_keys)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def dump_like(old: str, value: Any) -> str:
    """Serialise a value with the indentation, separators, escapes and line ends of an old text."""
    indent, colon, comma = _INDENT.match(old), _COLON.search(old), _COMMA.match(old)
    text = json.dumps(
        value,
        indent=indent[1] if indent else None,
        separators=(comma[1] if comma and not indent else ",", colon[1] if colon else ": "),
        ensure_ascii=old.isascii(),
    )
    if "\r\n" in old:
        text = text.replace("\n", "\r\n")
    return old[: len(old) - len(old.lstrip())] + text + old[len(old.rstrip()) :]
