"""The evidence for a hypothesis: a plain record of numbers.

The decision is fitted on these fields in this order, so a change needs a new training.
"""

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ungarble._core import Array

Number = TypeVar("Number")


class Evidence(NamedTuple, Generic[Number]):
    """What one image says of one repair. NaN stands for what does not apply.

    Of the edges, `major` is the axis along which the repair joins more pairs of pixels. `cut` are
    the neighbours that it parts, and `join` those that it brings together. `seams.Edges` explains
    their measures.
    """

    # The image.
    pixels: Number
    channels: Number
    lossy_format: Number
    rate: Number  # bits a sample, as given
    # The hypothesis.
    statement: Number  # its own bits
    steps: Number
    moves: Number  # the share of its steps that move samples
    reshapes: Number  # the log of the factor by which it changes the width
    rereads: Number  # whether it reads the bytes as other samples
    loses: Number  # whether it destroys samples
    lost: Number  # the share of the picture that it leaves out
    doubted: Number  # by its own family
    marks: Number
    proof: Number  # from a sign that only its family knows
    extent: Number  # the share of the image that its view shows
    # The code length.
    gain: Number  # bits
    saving: Number  # as a share of the image's
    gain_per_join: Number
    harm: Number  # the log of the factor by which it roughens the band or channel that fares worst
    # The detector.
    odds_before: Number
    odds_after: Number
    odds_drop: Number
    family_before: Number
    family_after: Number
    # Regularities, which let a clean picture be rearranged into a smoother one.
    flatness: Number
    repetition_before: Number
    repetition_after: Number
    roughness_before: Number
    roughness_after: Number
    weave_before: Number
    weave_after: Number
    # The edges.
    major_count: Number
    major_share: Number  # of the pixels
    major_join_likeness: Number
    major_join_oddness: Number  # by which that falls short of the usual
    major_join_sureness: Number
    major_join_contrast: Number
    major_cut_likeness: Number
    major_cut_oddness: Number
    major_cut_sureness: Number
    major_cut_contrast: Number
    minor_count: Number
    minor_share: Number
    minor_join_likeness: Number
    minor_join_oddness: Number
    minor_join_sureness: Number
    minor_join_contrast: Number
    minor_cut_likeness: Number
    minor_cut_oddness: Number
    minor_cut_sureness: Number
    minor_cut_contrast: Number
    healed: Number  # the worst seam that was cut, less the worst that was made
    surer: Number  # of the joins than of the cuts, over both axes
    # How alike the detail of the channels is, from 0 to 1. Those of one picture agree.
    agreement_before: Number
    agreement_after: Number
    # For a repair that moves nothing: shares of the samples, and of the steps between neighbours.
    changed: Number
    saturated: Number  # after the repair
    steep_before: Number
    steep_after: Number
    steep_hue_before: Number  # in the differences between channels
    steep_hue_after: Number


FIELDS = Evidence._fields


def as_rows(count: int, **fields: Array | float) -> Array:
    """(count, FIELDS), with NaN in the fields that are not given."""
    rows = np.full((count, len(FIELDS)), np.nan, np.float32)
    for name, values in fields.items():
        rows[:, FIELDS.index(name)] = values
    return rows
