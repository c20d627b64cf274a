"""A candidate: one explanation of some images, with its evidence and without a verdict."""

import math
from dataclasses import dataclass
from typing import Literal

from ungarble._core import Array
from ungarble.diagnosis.evidence.record import Evidence
from ungarble.diagnosis.hypothesis import Hypothesis

Scope = Literal["repair", "garbling", "values", "axes", "run", "file"]
"""The kind of evidence behind a candidate. Each has a calibration of its own.

- `repair`: what a repair does to the code length, the seams and the detector.
- `garbling`: the map alone, for damage that no family explains.
- `values`: the sample values that a mistake in scaling leaves.
- `axes`: the smoothness of a whole array under another order of its axes.
- `run`: the comparison with clean images and the backbone, for turns and false colours.
- `file`: the rules and checksums of a file's format, and the seams of a JPEG's blocks.
"""

MOSTLY_LOST = "so much is made up that a valid file would hide the loss"
"""The one caveat that casts no doubt on the damage."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """Images that may share a cause. `decision.decide` turns it into a group, or drops it.

    Attributes:
        indices: The images, in the order of their source.
        scope: The kind of its evidence. None for an observation that has no probability, such as
            a shared watermark or a tag that contradicts its file.
        damaged: The log-odds that the images are damaged.
        hypothesis: The fault, if one explains them.
        repairs: If they are damaged, the log-odds that the repair restores nine samples in ten.
        exact: Likewise, that it restores every sample.
        rivals: Other repairs that come close, the closest first.
        oddity: Without a hypothesis, what the images have, in a word.
        remark: A clause for the end of the summary.
        caveat: Why the images may be as their owner wants them, however strong the evidence is.
        evidence: The measurements of a typical image, in the scope `repair`.
        damage: A record of `findings.damage.DAMAGE` for each image, if the map has located it.
        fix: Without a hypothesis, an expression in `x` that corrects a loader's sample.
    """

    indices: Array
    scope: Scope | None = None
    damaged: float = math.inf
    hypothesis: Hypothesis | None = None
    repairs: float = math.inf
    exact: float = math.inf
    rivals: tuple[Hypothesis, ...] = ()
    oddity: str = ""
    remark: str = ""
    caveat: str = ""
    evidence: Evidence[float] | None = None
    damage: Array | None = None
    fix: str = ""
