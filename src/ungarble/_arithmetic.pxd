# The types and inline functions that all kernels share. CONTRIBUTING.md has the rules for kernels.
#
# The compiler may not reorder floating-point sums, so it cannot vectorise a plain running total.
# The sums here keep eight running totals and combine them in a fixed order. They therefore become
# vector code, and give the same bits at every vector width.

from libc.math cimport copysignf, fabsf, sqrtf
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

ctypedef Py_ssize_t Index
ctypedef float f32
ctypedef int8_t i8
ctypedef int32_t i32
ctypedef int64_t i64
ctypedef uint8_t u8
ctypedef uint32_t u32
ctypedef uint64_t u64


cdef inline f32 single(double value) noexcept nogil:
    """Round to single precision. A bare literal, even a whole number, would make its expression double."""
    return <f32>value


cdef inline Index wrap(Index index, Index length) noexcept nogil:
    """Return `index % length` as Python defines it. In C, a remainder can be negative."""
    if 0 <= index < length:  # the usual case, which needs no division
        return index
    cdef Index remainder = index % length
    return remainder + length if remainder < 0 else remainder


cdef inline Index absolute(Index value) noexcept nogil:
    """Return `abs(value)`, for which Cython would call Python."""
    return -value if value < 0 else value


cdef inline f32 clip(f32 value, f32 low, f32 high) noexcept nogil:
    """Limit a value to a range."""
    return min(max(value, low), high)


cdef inline f32 signed_root(f32 value) noexcept nogil:
    """Take the square root of the magnitude, and keep the sign."""
    return copysignf(sqrtf(fabsf(value)), value)


cdef inline i32 float_bits(f32 value) noexcept nogil:
    """Read the bits of a float as an integer."""
    cdef i32 bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef inline f32 quick_log2(f32 value) noexcept nogil:
    """Approximate the base-2 logarithm to within 0.09, from the bits of a positive float."""
    return <f32>float_bits(value) * single(1.0 / 8388608) - single(127)


cdef inline f32 _combine(const f32* lanes) noexcept nogil:
    return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + (
        (lanes[1] + lanes[5]) + (lanes[3] + lanes[7])
    )


cdef inline f32 sum_floats(const f32* values, Index count) noexcept nogil:
    """Sum `count` values."""
    cdef f32[8] lanes = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef f32 rest = 0
    cdef Index start, k
    for start in range(0, count - 7, 8):
        for k in range(8):
            lanes[k] += values[start + k]
    for k in range(count - count % 8, count):
        rest += values[k]
    return _combine(lanes) + rest


cdef inline f32 dot(const f32* one, const f32* other, Index count) noexcept nogil:
    """Sum the products of `count` pairs."""
    cdef f32[8] lanes = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef f32 rest = 0
    cdef Index start, k
    for start in range(0, count - 7, 8):
        for k in range(8):
            lanes[k] += one[start + k] * other[start + k]
    for k in range(count - count % 8, count):
        rest += one[k] * other[k]
    return _combine(lanes) + rest


cdef inline f32 sum_distances(const f32* one, const f32* other, Index count) noexcept nogil:
    """Sum the absolute differences of `count` pairs."""
    cdef f32[8] lanes = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef f32 rest = 0
    cdef Index start, k
    for start in range(0, count - 7, 8):
        for k in range(8):
            lanes[k] += fabsf(one[start + k] - other[start + k])
    for k in range(count - count % 8, count):
        rest += fabsf(one[k] - other[k])
    return _combine(lanes) + rest
