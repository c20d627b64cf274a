"""Clean images inside a stretch that has a fault."""

import numpy as np

from ungarble._core import Array, expit
from ungarble._scipy import special
from ungarble.diagnosis.evidence.vision.panel import Panel
from ungarble.diagnosis.evidence.vision.states import AS_IS, State

SHARES = np.array([1e-5, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6])  # of a stretch that may be clean
BELIEFS = np.array([0.94, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01])  # in each, beforehand
DOUBTFUL, MOST_DOUBTFUL = -2.0, 24  # the odds at a glance that earn a close look, and for how many


def chances_clean(panel: Panel, members: Array, asked: Array, state: State) -> Array:
    """For each member, given what those in `asked` show. Both are in order.

    Most clean images show too little to be picked out. The few that can be tell of the others, and
    then each member must speak for itself.
    """
    own = np.array([each[state] - each[AS_IS] for each in panel.glance(asked)])
    doubtful = np.argsort(own)[: min((own < DOUBTFUL).sum(), MOST_DOUBTFUL)]
    own[doubtful] = panel.compare(asked[doubtful], state)
    fits = np.logaddexp(np.log(SHARES), np.log1p(-SHARES) + own[:, None]).sum(axis=0)
    beliefs = special.softmax(np.log(BELIEFS) + fits)
    chances = np.full(len(members), beliefs @ SHARES)
    chances[np.searchsorted(members, asked)] = expit(special.logit(SHARES) - own[:, None]) @ beliefs
    return chances
