"""Clean images of kinds that the packages lack. Each function makes one from a `Canvas`."""

from training.made import compositions, drawings, fields, photographs, screens, tables
from training.made.canvas import Canvas, Kind

KINDS: dict[str, Kind] = {
    kind.__name__.replace("_", " "): kind
    for module in (drawings, fields, photographs, tables, compositions, screens)
    for kind in module.KINDS
}
NO_PICTURES = {kind.__name__.replace("_", " ") for kind in tables.KINDS}

__all__ = ["KINDS", "NO_PICTURES", "Canvas"]
