"""Find the images that a document of unknown format mentions anywhere in its text.

A name is compared as a sequence of ASCII words, so that it is found whatever spaces, brackets or
accents it has, and however the document quotes or encodes them.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from ungarble.datasets import codecs
from ungarble.datasets.labels.pairing import fold, stem_of

_WORD = re.compile(r"[a-z]+|[0-9]+")
ANY_SUFFIX = "."  # stands for every image suffix, since sets are converted after they are labelled


def _split(text: str) -> list[str]:
    words = _WORD.findall(fold(text))
    suffixes = {word for word in set(words) if codecs.is_image(f".{word}")}
    return [ANY_SUFFIX if word in suffixes else word for word in words]


def _unescape(text: str) -> str:
    """Undo the escapes of addresses, XML and JSON, which a malformed file may still have."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), text)
    return html.unescape(unquote(text))


class Mentions:
    """An index of images by the words of their names."""

    def __init__(self, names: Sequence[str]) -> None:
        self._images: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            words = _split(stem_of(name).partition("#")[0])
            if all(map(str.isdigit, words)):  # any table has such words, so more must follow
                words = _split(name.rpartition("/")[2].partition("#")[0])
                words = [word for word in words if word != ANY_SUFFIX]
                words += [ANY_SUFFIX] if all(map(str.isdigit, words)) else []
            self._images[tuple(words)].append(index)
        self._lengths = set(map(len, self._images))

    def find(self, texts: Iterable[str]) -> tuple[set[int], bool]:
        """Return the images that texts mention, and whether they name any image file at all."""
        words = _split(_unescape("\n".join(texts)))
        keys: set[tuple[str, ...]] = set()
        for length in self._lengths:
            phrases = zip(*(words[start:] for start in range(length)), strict=False)
            keys.update(filter(self._images.__contains__, phrases))
        return {index for key in keys for index in self._images[key]}, ANY_SUFFIX in words
