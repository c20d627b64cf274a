"""Search for the cause of one image's damage.

Families of faults propose repairs, in every view and after every promising repair (`chains`). The
code length selects a few of them (`shortlist`), and the fitted trees choose one (`choice`).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Suspects
from ungarble.diagnosis.registry import find_evident_views, find_views
from ungarble.diagnosis.search.chains import search_chains
from ungarble.diagnosis.search.choice import Cause, choose
from ungarble.diagnosis.search.shortlist import add_second_opinions, shortlist
from ungarble.transforms import InView, Mismatch, View, steps_of


def explain(
    faults: Sequence[Fault], suspects: Suspects, extractors: Sequence[Extractor]
) -> Cause | None:
    """Return the likeliest cause of the first image's damage, if one is worth reporting.

    Args:
        faults: The families to ask.
        suspects: The query image, and then others that may share its fault.
        extractors: That of the query image alone, and then those of the others.
    """
    query = extractors[0].images
    if not any(view.conclusive for view in find_evident_views(query)):
        return choose(find_finalists(faults, suspects, extractors), extractors)
    view = next(each for each in find_views(query[0]) if each.conclusive)
    presented = [_present(extractor, view) for extractor in extractors]
    images = [image for extractor in presented for image in extractor.images]
    if not (cause := explain(faults, replace(suspects, images=images), presented)):
        return None
    hypothesis, *rivals = (_wrap(each, view, query) for each in (cause.hypothesis, *cause.rivals))
    return Cause(hypothesis, cause.assessment, tuple(filter(None, rivals))) if hypothesis else None


def find_finalists(
    faults: Sequence[Fault], suspects: Suspects, extractors: Sequence[Extractor]
) -> list[Hypothesis]:
    """Return the few repairs whose evidence is worth gathering. No two give the same samples."""
    if not (found := search_chains(faults, suspects, extractors[0])):
        return []
    return add_second_opinions(shortlist(found, extractors), suspects, extractors)


def _present(extractor: Extractor, view: View) -> Extractor:
    """Present a batch in a view. An image that does not fit is blanked, and so says nothing."""
    if (fitting := view.fits(extractor.images)).all():
        return extractor.present(view)
    images = extractor.present(view).images if fitting.any() else np.zeros_like(extractor.images)
    return Extractor(images * fitting[:, None, None, None], extractor.lossy)


def _wrap(hypothesis: Hypothesis, view: View, stored: Array) -> Hypothesis | None:
    """Make a repair in a view apply to the stored image, unless the view cannot store its result.

    One that applies as it is stays simple.
    """
    transform = hypothesis.transform
    try:
        InView(view, transform).undo(stored)
    except Mismatch:
        return None
    if all(step.moves for step in steps_of(transform)) and not transform.loss:
        direct, in_view = transform.undo(stored), transform.undo(view.present(stored))
        if view.fits(direct).all() and np.array_equal(view.present(direct), in_view):
            return hypothesis
    twin = hypothesis.twin and InView(view, hypothesis.twin)
    return replace(hypothesis, transform=InView(view, transform), twin=twin)
