"""Principal components, faces, and the glyph network."""

from ungarble.recognition.enrolment import enroll
from ungarble.recognition.gallery import Gallery, load_gallery
from ungarble.recognition.matching import Match, Matches, identify
from ungarble.recognition.pca import Components, pca

__all__ = ["Components", "Gallery", "Match", "Matches", "enroll", "identify", "load_gallery", "pca"]
