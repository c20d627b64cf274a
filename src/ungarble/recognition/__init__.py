"""Principal components, faces, and the glyph network."""

from ungarble.recognition.faces import Gallery, Matches, enroll, identify, load_gallery
from ungarble.recognition.pca import Components, pca

__all__ = ["Components", "Gallery", "Matches", "enroll", "identify", "load_gallery", "pca"]
