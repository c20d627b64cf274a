"""Locate small errors from a CRC-32. It is linear, so each change adds its own term to it."""

import itertools
import math
import re
import zlib
from collections.abc import Iterator
from functools import cache

import numpy as np

from ungarble._core import Array

MOST_WORK = 1 << 31  # bytes whose checksum is computed, for the terms of one chunk
MOST_SUMS = 6_000_000  # of those terms, that are held at once
MOST_SOLUTIONS = 200


@cache
def _tabulate() -> tuple[list[int], dict[int, int]]:
    """Return what each byte adds to a CRC, and the byte for the top eight bits of each entry."""
    table = [zlib.crc32(bytes([k])) ^ zlib.crc32(b"\0") for k in range(256)]
    return table, {entry >> 24: k for k, entry in enumerate(table)}


def find_wrong_bytes(data: bytes, crc: int) -> Iterator[tuple[int, int]]:
    """Yield each place and new byte that give the data this CRC, by running its error backwards."""
    error, (table, bytes_by_top) = zlib.crc32(data) ^ crc, _tabulate()
    for place in reversed(range(len(data))):
        byte = bytes_by_top[error >> 24]
        if not (error := error ^ table[byte]):
            yield place, data[place] ^ byte
        error = error << 8 | byte


def find_lost_returns(data: bytes, crc: int, count: int) -> Iterator[list[int]]:
    """Yield the sets of so many line feeds, before which a CR would give the data this CRC.

    The sums of the terms for the first half of the CRs are matched with those for the second.
    """
    feeds = np.array([each.start() for each in re.finditer(b"\n", data)], int)
    if len(feeds) * len(data) > MOST_WORK or math.comb(len(feeds), -(-count // 2)) > MOST_SUMS:
        return
    plain, table = zlib.crc32(data), np.array(_tabulate()[0], np.uint32)
    terms = [np.array([zlib.crc32(data[:k] + b"\r" + data[k:]) ^ plain for k in feeds], np.uint32)]
    for _ in range(count - 1):  # an earlier CR has one more byte after it
        terms.insert(0, table[terms[0] & 255] ^ terms[0] >> 8)
    (firsts, sums), (seconds, others) = (
        _sum_terms(terms[: count // 2]),
        _sum_terms(terms[count // 2 :]),
    )
    others ^= np.uint32(crc ^ plain)
    matches = (
        [*firsts[row], *seconds[other]]
        for other in np.flatnonzero(np.isin(others, sums))
        for row in np.flatnonzero(sums == others[other])
        if firsts[row].max(initial=-1) < seconds[other, 0]
    )
    yield from (feeds[each].tolist() for each in itertools.islice(matches, MOST_SOLUTIONS))


def _sum_terms(terms: list[Array]) -> tuple[Array, Array]:
    """List every rising choice of one entry from each row of terms, and the sum of each choice."""
    choices, sums = np.zeros((1, 0), np.int32), np.zeros(1, np.uint32)
    for row in terms:
        earlier, entries = np.nonzero(
            choices.max(axis=1, initial=-1)[:, None] < np.arange(len(row))
        )
        choices, sums = np.column_stack([choices[earlier], entries]), sums[earlier] ^ row[entries]
    return choices, sums
