"""Confine a repair that the search has found to the part of the image that needs it."""

from dataclasses import replace

import numpy as np

from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.hypothesis import Fault, Hypothesis
from ungarble.diagnosis.search.gains import keep_gaining
from ungarble.diagnosis.views.family import FaultInView
from ungarble.diagnosis.views.region import find_narrower_views, find_padded_view
from ungarble.transforms import InView, Mismatch, Region, Transform


def spare_padding(found: list[Hypothesis], query: Extractor) -> list[Hypothesis]:
    """Confine the faults of values to the inside of black or white bars that they would recolour.

    The code length cannot tell, since plain bars cost the same in any colour.
    """
    if not (inside := find_padded_view(query.images[0])):
        return found

    def confine(lead: Hypothesis) -> Hypothesis:
        (family, *others), transform = lead.faults, lead.transform
        if others or family.rereads or transform.moves or isinstance(transform, InView):
            return lead
        if query.undo(transform).images.dtype != query.images.dtype:
            return lead
        if np.array_equal(query.undo(transform).images[0, 0, 0], query.images[0, 0, 0]):
            return lead
        return _confine(lead, family, transform, inside)

    return keep_gaining([*map(confine, found)], query)


def _confine(lead: Hypothesis, family: Fault, transform: Transform, region: Region) -> Hypothesis:
    return replace(lead, transform=InView(region, transform), faults=(FaultInView(family, region),))


def narrow(lead: Hypothesis, query: Extractor) -> list[Hypothesis]:
    """Confine a fault to the rows that its repair helps, whatever region it was found in."""
    (family, *others), transform = lead.faults, lead.transform
    if isinstance(family, FaultInView) and isinstance(transform, InView):
        if not isinstance(transform.view, Region):
            return []
        family, transform = family.family, transform.fault
    if others or family.rereads or transform.loss or lead.open or lead.twin:
        return []
    try:
        views = find_narrower_views(query.images[0], transform.undo(query.images)[0])
    except Mismatch:
        return []
    return [_confine(lead, family, transform, view) for view in views]
