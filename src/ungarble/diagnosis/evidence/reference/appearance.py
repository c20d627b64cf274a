"""What pictures in general look like: a small network on the comparison's features."""

from collections.abc import Sequence

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.reference.features import undoing
from ungarble.models import model
from ungarble.transforms import Symmetry


def preference(features: Array, faults: Sequence[Symmetry]) -> float:
    """Return the mean log-odds that these images look more usual with the faults undone."""
    repaired = features = features.astype(np.float32)
    for fault in faults:
        repaired = repaired @ undoing(fault)
    before, after = (
        model("appearance").run(None, {"features": x})[0] for x in (features, repaired)
    )
    return float(np.mean(after - before))
