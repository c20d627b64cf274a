"""Principal components, faces, and the glyph network."""
