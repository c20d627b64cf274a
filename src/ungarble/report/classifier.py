"""The page for a classifier of glyphs."""

from ungarble._core import dimensions
from ungarble.recognition.glyphs import Classifier
from ungarble.report.page import Page, Text, clipped, page_of


@page_of.register
def _classifier_page(classifier: Classifier) -> Page:
    classes, size = classifier.classes, dimensions(classifier.shape)
    headline = f"It reads {classifier.accuracy:.1%} of the glyphs that were held out of training"
    about = f"It tells {len(classes):,} classes apart, in images of {size}"
    return Page("device train", headline, [Text(f"{about}: {clipped(', '.join(classes))}.")])
