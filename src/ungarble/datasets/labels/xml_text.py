"""Parse XML so that single values can be replaced, and every other character stays as it is."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

_START_TAG = re.compile(rb"""<(?:[^"'>]|"[^"]*"|'[^']*')*>""")
_ATTRIBUTE = re.compile(rb"""([^\s=<]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
DEEPEST = 100  # levels of elements


@dataclass
class Element:
    """An element, and where it lies in the UTF-8 bytes of its document."""

    tag: str
    attributes: dict[str, str]
    start: int
    end: int = 0  # where its end tag starts
    text: str = ""
    children: list["Element"] = field(default_factory=list)

    def find(self, tag: str) -> "Element | None":
        return next(self.find_all(tag), None)

    def find_all(self, tag: str) -> Iterator["Element"]:
        return (child for child in self.children if child.tag == tag)

    def to_tree(self) -> Any:
        """Convert the element to dicts, lists and strings."""
        if not self.children and not self.attributes:
            return self.text
        by_tag = defaultdict(list)
        for child in self.children:
            by_tag[child.tag].append(child.to_tree())
        fields = {tag: each[0] if len(each) == 1 else each for tag, each in by_tag.items()}
        if fields.keys() == {"name", "value"} and isinstance(fields["name"], str):
            return {fields["name"]: fields["value"]}
        own = {self.attributes.get("name", self.tag): self.text} if self.text.strip() else {}
        return self.attributes | fields | own


class XmlText:
    """A document whose values can be replaced. Raises `ValueError` if it is malformed."""

    def __init__(self, text: str) -> None:
        self._data = text.encode()
        self._changes: dict[tuple[int, int], str] = {}
        self.root = self._parse()

    def _parse(self) -> Element:
        parser, stack = expat.ParserCreate("utf-8"), [Element("", {}, 0)]

        def start(tag: str, attributes: dict[str, str]) -> None:
            if len(stack) > DEEPEST:
                raise ValueError("it is nested too deeply")
            stack.append(Element(tag, attributes, parser.CurrentByteIndex))
            stack[-2].children.append(stack[-1])

        def end(_: str) -> None:
            stack.pop().end = parser.CurrentByteIndex

        def add_text(text: str) -> None:
            stack[-1].text += text

        def refuse_entity(*_: object) -> None:
            raise ValueError("it declares entities")

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler, parser.EntityDeclHandler = add_text, refuse_entity
        parser.buffer_text = True
        try:
            parser.Parse(self._data, True)
        except expat.ExpatError as error:
            raise ValueError(str(error)) from error
        return stack[0].children[0]

    def _find_content(self, element: Element) -> int:
        tag = _START_TAG.match(self._data, element.start)
        assert tag
        return tag.end()

    def set_text(self, element: Element, text: str) -> None:
        """Replace the content of an element with a text that needs no escapes."""
        if text != element.text:
            self._changes[self._find_content(element), element.end] = text

    def set_attribute(self, element: Element, name: str, text: str) -> None:
        """Replace the value of an attribute with a text that needs no escapes."""
        for found in _ATTRIBUTE.finditer(self._data, element.start, self._find_content(element)):
            if found[1] == name.encode():
                self._changes[found.span(found.lastindex or 0)] = text

    def dump(self) -> str:
        """Return the document with its replacements."""
        parts, done = [], 0
        for (start, stop), text in sorted(self._changes.items()):
            parts += [self._data[done:start], text.encode()]
            done = stop
        return b"".join([*parts, self._data[done:]]).decode()
