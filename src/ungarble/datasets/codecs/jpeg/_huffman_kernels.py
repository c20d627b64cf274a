"""Kernels for `coefficients.py`: the Huffman coding of a sequential JPEG scan.

A position counts the bits of the file as it is stored, with its stuffed zeros. The data must go on
for PADDING bytes after the position at which decoding stops.
"""

import cython
import numpy as np
from cython import short, ushort
from cython.cimports.libc.string import memset
from cython.cimports.ungarble._arithmetic import Index, i32, i64, u8, u32, u64

PADDING = 6000  # bytes: more than a unit of ten blocks can take, if every byte is stuffed
INVALID = cython.declare(cython.const[u8], 1)
RESTARTED = cython.declare(cython.const[u8], 2)
ENDED = cython.declare(cython.const[u8], 4)
FLAGS = INVALID, RESTARTED, ENDED

Bytes = cython.typedef(cython.pointer[cython.const[u8]])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step(data: Bytes, byte: i64) -> i64:
    """Return the place of the next byte of data, past any stuffed zero."""
    return byte + 1 + (data[byte] == 255 and data[byte + 1] == 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _peek(data: Bytes, position: i64) -> u32:
    byte: i64 = position >> 3
    bits: u64 = 0
    for _ in range(5):
        bits = bits << 8 | data[byte]
        byte = _step(data, byte)
    return cython.cast(u32, bits >> (8 - (position & 7)))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip(data: Bytes, position: i64, count: i64) -> i64:
    byte: i64 = position >> 3
    count += position & 7
    while count >= 8:
        byte, count = _step(data, byte), count - 8
    return 8 * byte + count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_marker(data: Bytes, position: i64) -> i64:
    """Return the place of a marker's code, if only padding lies before it. Otherwise return 0."""
    byte: i64 = position >> 3
    if position & 7:
        if (data[byte] | 255 << (8 - (position & 7))) & 255 != 255:
            return 0
        byte = _step(data, byte)
    return byte + 1 if data[byte] == 255 and data[byte + 1] != 0 else 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _decode_block(
    data: Bytes,
    cursor: cython.pointer[i64],
    dc_table: cython.pointer[cython.const[ushort]],
    ac_table: cython.pointer[cython.const[ushort]],
    block: cython.pointer[short],
) -> u8:
    """Decode a block with its DC difference, and advance the cursor. Return INVALID or 0."""
    position: i64 = cursor[0]
    index: i32 = 0
    flags: u8 = 0
    memset(block, 0, 128)
    while index < 64:
        bits: u32 = _peek(data, position)
        entry: i32 = ac_table[bits >> 16] if index else dc_table[bits >> 16]
        length, zeros, size = entry >> 8, entry >> 4 & 15, entry & 15
        position = _skip(data, position, max(length, 1) + size)
        if index and entry and not size and zeros != 15:
            break
        if not entry or index + zeros > 63 or size > 11 or (zeros and not index):
            flags = INVALID
            break
        index += zeros
        if size:
            value: i32 = cython.cast(u32, bits << length) >> (32 - size)
            block[index] = value if value >> (size - 1) else value - (1 << size) + 1
        index += 1
    cursor[0] = position
    return flags


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _decode_unit(
    data: Bytes,
    cursor: cython.pointer[i64],
    tables: cython.const[ushort][:, :, ::1],
    components: cython.const[i32][::1],
    restarts: cython.bint,
    predictors: cython.pointer[i32],
    unit: cython.pointer[short],
) -> u8:
    """Decode a minimum coded unit, after any marker that precedes it. Return its flags."""
    flags: u8 = 0
    code: i64 = _find_marker(data, cursor[0])
    if code and data[code] == 0xD9:
        flags, cursor[0] = ENDED | INVALID, 8 * code + 8
    elif code and restarts and data[code] >> 3 == 0x1A:
        flags, cursor[0] = RESTARTED, 8 * code + 8
        memset(predictors, 0, 16)
    first: i64 = cursor[0] >> 3
    for k in range(components.shape[0]):
        own = components[k]
        dc_table, ac_table = cython.address(tables[own, 0, 0]), cython.address(tables[own, 1, 0])
        flags |= _decode_block(data, cursor, dc_table, ac_table, unit + 64 * k)
        predictors[own] = cython.cast(short, predictors[own] + unit[64 * k])
        unit[64 * k] = predictors[own]
    for byte in range(first, (cursor[0] + 7) >> 3):
        if data[byte] == 255 and data[byte + 1] != 0:
            if (restarts and data[byte + 1] >> 3 == 0x1A) or data[byte + 1] == 0xD9:
                cursor[0] = 8 * byte  # the next unit begins at that marker
                return flags | INVALID
            flags |= INVALID
    return flags


def decode_units(
    data: cython.const[u8][::1],
    start: i64,
    stop: i64,
    tables: cython.const[ushort][:, :, ::1],
    components: cython.const[i32][::1],
    restarts: cython.bint,
    predictors: i32[::1],
    units: short[:, :, ::1],
    starts: i64[::1],
    flags: u8[::1],
):
    """Fill the last three arrays until they are full or `stop` is reached. Return the count."""
    count: Index = 0
    cursor: i64 = start
    with cython.nogil:
        while count < units.shape[0] and cursor < stop:
            starts[count] = cursor
            flags[count] = _decode_unit(
                cython.address(data[0]),
                cython.address(cursor),
                tables,
                components,
                restarts,
                cython.address(predictors[0]),
                cython.address(units[count, 0, 0]),
            )
            count += 1
        starts[count] = cursor
    return count


def try_flips(
    data: u8[::1],
    stop: i64,
    count: Index,
    start: i64,
    tables: cython.const[ushort][:, :, ::1],
    components: cython.const[i32][::1],
    restarts: cython.bint,
    predictors: i32[:, ::1],
):
    """Mark each bit whose flip makes `count` valid units of the bits from `start` to `stop`.

    If a marker lies at `stop`, they may end in padding before it. `predictors` has the DC values
    before the units, in a row for each bit up to the last that is tried, and gets those after them.
    """
    result = np.zeros(predictors.shape[0], np.uint8)
    marks: u8[::1] = result
    unit: short[::1] = np.empty(64 * components.shape[0], np.int16)
    cursor: i64
    done: Index
    with cython.nogil:
        for bit in range(start, predictors.shape[0]):
            data[bit >> 3] ^= 128 >> (bit & 7)
            cursor, done = start, 0
            while done < count and cursor < stop:
                flags = _decode_unit(
                    cython.address(data[0]),
                    cython.address(cursor),
                    tables,
                    components,
                    restarts,
                    cython.address(predictors[bit, 0]),
                    cython.address(unit[0]),
                )
                if flags & INVALID:
                    break
                done += 1
            padded: cython.bint = 8 * _find_marker(cython.address(data[0]), cursor) == stop + 8
            marks[bit] = done == count and (cursor == stop or padded)
            data[bit >> 3] ^= 128 >> (bit & 7)
    return result


def encode_units(
    units: cython.const[short][:, :, ::1],
    codes: cython.const[u32][:, :, ::1],
    components: cython.const[i32][::1],
):
    """Code units without stuffing. A code has its length from bit 16 on, and its bits below."""
    result = np.empty(units.size * 7 // 2 + 8, np.uint8)  # no coefficient takes over 27 bits
    out: u8[::1] = result
    predictors: i32[::1] = np.zeros(4, np.int32)
    waiting: u64 = 0
    held: i32 = 0
    written: Index = 0
    zeros: i32
    size: i32
    last: i32
    with cython.nogil:
        for i in range(units.shape[0]):
            for k in range(units.shape[1]):
                own, zeros, last = components[k], 0, 63
                while last and not units[i, k, last]:
                    last -= 1
                for index in range(min(last + 2, 64)):  # a zero after the last one ends the block
                    value: i32 = min(max(units[i, k, index], -1023 - (not index)), 1023)
                    if not index:
                        value, predictors[own] = value - predictors[own], value
                    elif not value and index < last and zeros < 15:
                        zeros += 1
                        continue
                    size = 0
                    while max(value, -value) >> size:
                        size += 1
                    code: u32 = codes[own, index > 0, zeros << 4 | size]
                    value = (value - (value < 0)) & ((1 << size) - 1)
                    waiting = (waiting << (code >> 16) | code & 0xFFFF) << size | value
                    held, zeros = held + (code >> 16) + size, 0
                    while held >= 8:
                        held -= 8
                        out[written] = waiting >> held & 255
                        written += 1
        out[written] = (waiting << 8 | 255) >> held & 255
    return result[: written + (held > 0)].tobytes()
