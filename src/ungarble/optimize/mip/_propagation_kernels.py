"""Kernels for `propagation.py`, which explains the tolerances."""

import cython
from cython import double
from cython.cimports.libc.math import floor
from cython.cimports.ungarble._arithmetic import Index, i64, u8

# Of passing bounds from row to row; they can creep for ever.
ROUNDS = cython.declare(cython.const[Index], 20)
# A derived bound beyond this helps nothing, and strains the solver.
LARGEST_BOUND = cython.declare(cython.const[double], 1e8)


def narrow_bounds(
    starts: cython.const[i64][::1],
    columns: cython.const[i64][::1],
    weights: cython.const[double][::1],
    sides: cython.const[double][::1],
    integer: cython.const[u8][::1],
    lower: double[::1],
    upper: double[::1],
    infinite: double,
    roundoff: double,
    slack: double,
    progress: double,
    largest_exact: double,
):
    """Narrow the bounds in place by the rows `matrix @ x <= sides`. Return whether all can be met.

    `starts`, `columns` and `weights` are the matrix in CSR form. An infinite last row is ignored.
    """
    count: Index = sides.shape[0] - (sides[sides.shape[0] - 1] >= infinite)
    feasible: cython.bint = True
    with cython.nogil:
        for _ in range(ROUNDS):
            moved: cython.bint = False
            for row in range(count):
                room: double = sides[row]
                size: double = abs(room)
                endless: Index = 0
                exact: cython.bint = room == floor(room)
                for k in range(starts[row], starts[row + 1]):
                    end = lower[columns[k]] if weights[k] > 0 else upper[columns[k]]
                    if abs(end) >= infinite:
                        endless += 1
                        continue
                    term = weights[k] * end
                    room -= term
                    size += abs(term)
                    exact = exact and term == floor(term)
                if not (exact and size < largest_exact):
                    room += roundoff * size
                if not endless and room + slack < 0:
                    feasible = False
                    break
                for k in range(starts[row], starts[row + 1] if endless < 2 else 0):
                    # A variable with a negative weight is mirrored, so that `far` is what falls.
                    column = columns[k]
                    mirrored: cython.bint = weights[k] <= 0
                    near = -upper[column] if mirrored else lower[column]
                    far = -lower[column] if mirrored else upper[column]
                    if endless and near > -infinite:
                        continue
                    limit: double = (room + slack * integer[column]) / abs(weights[k])
                    limit += 0.0 if endless else near
                    if integer[column]:
                        limit = floor(limit + roundoff * abs(limit))
                    elif limit < near or limit + progress * (1 + abs(limit)) > far:
                        continue
                    if limit < far and abs(limit) < LARGEST_BOUND:
                        moved = True
                        if mirrored:
                            lower[column] = 0.0 - limit  # which is never a negative zero
                        else:
                            upper[column] = 0.0 + limit
            if not (moved and feasible):
                break
    return feasible
