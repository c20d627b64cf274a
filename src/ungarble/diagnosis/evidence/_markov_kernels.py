"""The forward-backward pass over the hidden Markov chain of `runs/chain.py`."""

import cython
import numpy as np
from cython import double
from cython.cimports.ungarble._arithmetic import Index


def smooth_redrawn_states(
    likelihoods: cython.const[double][:, ::1],
    redrawn: cython.const[double][::1],
    shares: cython.const[double][::1],
):
    """Return the (nodes, states) posterior of a chain with these (nodes, states) likelihoods.

    On the way to each node, the state is drawn anew from `shares` with the probability `redrawn`.
    """
    count, states = likelihoods.shape[0], likelihoods.shape[1]
    result = np.empty((count, states))
    chances: double[:, ::1] = result
    behind: double[::1] = np.ones(states)
    with cython.nogil:
        for i in range(count):
            for k in range(states):
                kept = chances[i - 1, k] if i else shares[k]
                prior = (1 - redrawn[i]) * kept + redrawn[i] * shares[k]
                chances[i, k] = prior * likelihoods[i, k]
            _normalise(chances, i)
        for i in range(count - 1, -1, -1):
            total: double = 0
            for k in range(states):
                chances[i, k] *= behind[k]
                behind[k] *= likelihoods[i, k]
                total += behind[k] * shares[k]
            _normalise(chances, i)
            for k in range(states):
                behind[k] = (1 - redrawn[i]) / total * behind[k] + redrawn[i]
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _normalise(chances: double[:, ::1], row: Index) -> cython.void:
    """Scale a row so that it sums to one."""
    total: double = 0
    for k in range(chances.shape[1]):
        total += chances[row, k]
    for k in range(chances.shape[1]):
        chances[row, k] /= total
