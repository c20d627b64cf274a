"""The names of very many images, each made when it is asked for."""

from collections.abc import Callable, Iterator, Sequence
from typing import overload

MOST_LISTED = 1 << 17


class Names(Sequence[str]):
    """It compares equal to a list of the same names."""

    def __init__(self, indices: range, name_of: Callable[[int], str]) -> None:
        self._indices, self._name_of = indices, name_of

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, key: int) -> str: ...
    @overload
    def __getitem__(self, key: slice) -> Sequence[str]: ...
    def __getitem__(self, key: int | slice) -> str | Sequence[str]:
        if isinstance(key, slice):
            return names_of(self._indices[key], self._name_of)
        return self._name_of(self._indices[key])

    def __iter__(self) -> Iterator[str]:
        return map(self._name_of, self._indices)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | Names) or len(other) != len(self):
            return False
        return all(ours == theirs for ours, theirs in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return f"<{len(self):,} names, from {self[0]!r} to {self[-1]!r}>"


def names_of(indices: range, name_of: Callable[[int], str]) -> Sequence[str]:
    """A list, unless it would be long enough to weigh on memory."""
    return [*map(name_of, indices)] if len(indices) <= MOST_LISTED else Names(indices, name_of)
