"""What a tensor check hands back."""

from collections.abc import Sequence

from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.loaders.pictures import Picture, list_indices

Observation = Candidate | str
"""A fault, or a sentence about something that is worth knowing and may well be meant."""


def propose(pictures: Sequence[Picture], fault: str, remark: str, fix: str = "") -> Candidate:
    """Make the candidate for some pictures. The decision drops it if there are none."""
    return Candidate(list_indices(pictures), oddity=fault, remark=remark, fix=fix)
