"""The quantised DCT coefficients of a sequential JPEG, from data that may be damaged.

Unlike libjpeg, this decoder goes on after an error, and says at which bit each minimum coded unit
begins. It takes one Huffman-coded scan of 8-bit samples, with one or three components.
"""

import io
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from ungarble._core import Array, InputError
from ungarble._kernels import load_kernels
from ungarble.datasets.codecs.jpeg.integrity import ALL_COEFFICIENTS
from ungarble.datasets.codecs.jpeg.segments import (
    END,
    RESTART_INTERVAL,
    SCAN,
    START,
    Header,
    pack_segment,
    read_header,
)

_kernels = load_kernels("ungarble.datasets.codecs.jpeg._huffman_kernels")

# The flags of a unit: it breaks a rule of the format, or follows a restart or an end marker.
INVALID, RESTARTED, ENDED = _kernels.FLAGS
BASELINE, EXTENDED, HUFFMAN_TABLES, QUANTISERS = 0xC0, 0xC1, 0xC4, 0xDB
MOST_BLOCKS = 1 << 22  # in a picture, which is 179 megapixels with halved chroma
ZIGZAG = np.array(sorted(np.ndindex(8, 8), key=lambda p: (sum(p), p[1 - sum(p) % 2])))
"""The vertical and the horizontal frequency of each coefficient, in the order of the file."""


class Units(NamedTuple):
    """Minimum coded units in the order of the data."""

    coefficients: Array  # (n, blocks, 64) int16 in zigzag order, with the DC differences summed
    starts: Array  # (n + 1,): the bit at which each begins, and the last ends
    flags: Array


@dataclass(frozen=True)
class Coding:
    """The size, sampling and tables of a scan. The tuples have an entry for each component."""

    height: int
    width: int
    names: tuple[int, ...]
    sampling: tuple[tuple[int, int], ...]  # blocks down and across in a unit
    quantisers: tuple[tuple[int, ...], ...]
    tables: tuple[tuple[bytes, bytes], ...]  # for DC and AC, as a file holds them
    interval: int = 0  # units between restart markers

    @classmethod
    def read(cls, header: Header) -> Self:
        """Interpret a header. Missing Huffman tables are the standard ones, as in motion JPEG."""
        frame, scan = header.frame.body, header.scan.body
        try:
            bits, height, width, count = struct.unpack_from(">BHHB", frame)
            if header.frame.marker not in (BASELINE, EXTENDED) or not header.has_one_scan:
                raise InputError("it has several scans, or no Huffman coding")
            if bits != 8 or count not in (1, 3) or (len(frame), len(scan)) != _list_sizes(count):
                raise InputError("its samples are not 8-bit grey or colour")
            tables = _read_standard_tables() | dict(_read_tables(header))
            quantisers = dict(_read_quantisers(header))
            intervals = [x.body for x in header.segments if x.marker == RESTART_INTERVAL]
            coding = cls(
                height,
                width,
                tuple(frame[6::3]),
                tuple((x & 15, x >> 4) if count > 1 else (1, 1) for x in frame[7::3]),
                tuple(quantisers[number] for number in frame[8::3]),
                tuple((tables[x >> 4], tables[16 + x % 16]) for x in scan[2:-3:2]),
                int.from_bytes(intervals[-1][:2]) if intervals else 0,
            )
        except (KeyError, struct.error) as error:
            raise InputError("its header lacks a table, or has one that is cut short") from error
        coding.check()
        return coding

    def check(self) -> None:
        """Raise an `InputError` for a coding that is impossible, or past the limits."""
        factors = np.array(self.sampling)
        if not (self.height and self.width and factors.all()) or len(self.components) > 10:
            raise InputError("its header gives an impossible size")
        if self.count * len(self.components) > MOST_BLOCKS:
            raise InputError(f"it has more blocks than the limit of {MOST_BLOCKS:,}")
        if not np.all(self.quantisers):
            raise InputError("its header has a quantiser of zero")

    @cached_property
    def blocks(self) -> Array:
        """List the component, row and column of each block of a unit."""
        return np.array([(k, *at) for k, own in enumerate(self.sampling) for at in np.ndindex(own)])

    @cached_property
    def components(self) -> Array:
        return np.ascontiguousarray(self.blocks[:, 0], np.int32)

    @property
    def unit_size(self) -> Array:
        """Return the height and width of a unit in pixels."""
        return 8 * np.max(self.sampling, axis=0)

    @cached_property
    def grid(self) -> tuple[int, int]:
        """Count the rows and columns of units."""
        rows, columns = (-(-np.array([self.height, self.width]) // self.unit_size)).tolist()
        return rows, columns

    @property
    def count(self) -> int:
        return self.grid[0] * self.grid[1]

    @cached_property
    def _decoder(self) -> tuple[Array, Array, bool]:
        """Tabulate the length and the symbol of the code that each 16 bits begin with."""
        lookups = np.zeros((len(self.tables), 2, 1 << 16), np.uint16)
        for place in np.ndindex(lookups.shape[:2]):
            for symbol, length, code in _list_codes(self.tables[place[0]][place[1]]):
                lookups[place][code << 16 - length : code + 1 << 16 - length] = length << 8 | symbol
        return lookups, self.components, bool(self.interval)

    def decode(
        self, data: bytes, start: int, most: int, predictors: Sequence[int] | Array = ()
    ) -> Units:
        """Decode up to `most` units from a bit on. `predictors` are the DC values before them."""
        first = start // 8
        own = memoryview(data)[first : first + most * _kernels.PADDING]
        most = min(most, 4 * len(own) // len(self.blocks) + 1)  # a block takes two bits at least
        units = np.empty((most, len(self.blocks), 64), np.int16)
        starts, flags = np.empty(most + 1, np.int64), np.empty(most, np.uint8)
        state = np.zeros(4, np.int32)
        state[: len(predictors)] = predictors
        count = _kernels.decode_units(
            _pad(own), start % 8, 8 * len(own), *self._decoder, state, units, starts, flags
        )
        return Units(units[:count], starts[: count + 1] + 8 * first, flags[:count])

    def find_flips(
        self,
        data: bytes,
        tried: range,
        stop: int,
        count: int,
        predictors: Sequence[int] | Array = (),
    ) -> tuple[Array, Array]:
        """List the `tried` bits whose flip makes `count` valid units, from the first to `stop`.

        Also return the DC values that each leaves, given the `predictors` before those units.
        """
        start, base = tried.start, tried.start // 8 * 8
        own = _pad(data[base // 8 : stop // 8 + 2])
        states = np.zeros((min(tried.stop, stop) - base, 4), np.int32)
        states[:, : len(predictors)] = predictors
        marks = _kernels.try_flips(own, stop - base, count, start - base, *self._decoder, states)
        return base + np.flatnonzero(marks), states[marks > 0, : len(self.names)]

    def write_header(self) -> bytes:
        """Write the tables, the frame and the header of the scan."""
        frame, scan, parts = struct.pack(">BHH", 8, self.height, self.width), b"", [START]
        wide = bool(np.max(self.quantisers) > 255)
        frame += bytes([len(self.names)])
        for k, (name, (down, across)) in enumerate(zip(self.names, self.sampling, strict=True)):
            values = np.array(self.quantisers[k], ">u2" if wide else "u1").tobytes()
            parts.append(pack_segment(QUANTISERS, bytes([16 * wide + k]) + values))
            frame += bytes([name, across << 4 | down, k])
            scan += bytes([name, 17 * [*dict.fromkeys(self.tables)].index(self.tables[k])])
        parts.append(pack_segment(EXTENDED if wide else BASELINE, frame))
        for k, (dc, ac) in enumerate(dict.fromkeys(self.tables)):
            parts.append(pack_segment(HUFFMAN_TABLES, bytes([k]) + dc + bytes([16 + k]) + ac))
        if self.interval:
            parts.append(pack_segment(RESTART_INTERVAL, self.interval.to_bytes(2)))
        parts.append(pack_segment(SCAN, bytes([len(self.names)]) + scan + ALL_COEFFICIENTS))
        return b"".join(parts)

    def encode(self, units: Array) -> bytes:
        """Write a whole file without metadata. It has the standard tables, which lack no symbol."""
        standard = make_standard_coding().tables[: len(self.names)]
        codes = np.zeros((len(standard), 2, 256), np.uint32)
        for place in np.ndindex(codes.shape[:2]):
            for symbol, length, code in _list_codes(standard[place[0]][place[1]]):
                codes[place][symbol] = length << 16 | code
        scan = _kernels.encode_units(units, codes, self.components).replace(b"\xff", b"\xff\0")
        plain = Coding(
            self.height, self.width, self.names, self.sampling, self.quantisers, standard
        )
        return plain.write_header() + scan + END


def make_standard_coding(quality: int = 90) -> Coding:
    """Return the coding of a small colour picture, with the tables that the standard suggests."""
    return Coding.read(_write_standard_header(quality))


@cache
def _write_standard_header(quality: int) -> Header:
    Image.new("RGB", (16, 16)).save(file := io.BytesIO(), "JPEG", quality=quality)
    return read_header(file.getvalue())


def _read_standard_tables() -> dict[int, bytes]:
    return dict(_read_tables(_write_standard_header(90)))


def _list_sizes(components: int) -> tuple[int, int]:
    """Return the bytes in the headers of the frame and of the scan."""
    return 6 + 3 * components, 4 + 2 * components


def _pad(data: bytes | memoryview) -> bytearray:
    return bytearray().join([data, bytes(_kernels.PADDING)])


def _read_tables(header: Header) -> Iterator[tuple[int, bytes]]:
    for body in (x.body for x in header.segments if x.marker == HUFFMAN_TABLES):
        while body:
            size = 16 + sum(body[1:17])
            yield struct.unpack_from(f"B{size}s", body)
            body = body[1 + size :]


def _read_quantisers(header: Header) -> Iterator[tuple[int, tuple[int, ...]]]:
    for body in (x.body for x in header.segments if x.marker == QUANTISERS):
        while body:
            layout = struct.Struct(">64H" if body[0] >> 4 else "64B")
            yield body[0] & 15, layout.unpack_from(body, 1)
            body = body[1 + layout.size :]


def _list_codes(table: bytes) -> Iterator[tuple[int, int, int]]:
    """Yield the symbol, the length and the bits of each code of a Huffman table."""
    code, symbols = 0, iter(table[16:])
    for length, count in enumerate(table[:16], 1):
        for _ in range(count):
            yield next(symbols), length, code
            code += 1
        code *= 2
