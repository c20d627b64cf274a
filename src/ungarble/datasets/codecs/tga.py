"""TGA, which Pillow reads and writes."""

import io
from collections.abc import Mapping

from PIL import Image

from ungarble.datasets.codecs.picture import Edited
from ungarble.datasets.codecs.pillow import count as count
from ungarble.datasets.codecs.pillow import decode as decode
from ungarble.datasets.source import CannotKeep

FOOTER = b"TRUEVISION-XFILE.\0"  # after the places of the extension area and the developer's area


def rewrite(data: bytes, edits: Mapping[int, Edited]) -> bytes:
    """Keep the order of the rows, the compression and the identifier."""
    edits[0].check_same_kind()
    has_areas = data.endswith(FOOTER) and any(data[-len(FOOTER) - 8 : -len(FOOTER)])
    if has_areas or data[1] or data[16] in (15, 16):
        raise CannotKeep("a TGA file with a palette, 16 bits or an extension area is not written")
    with Image.open(io.BytesIO(data), formats=["TGA"]) as old:
        options = {str(key): value for key, value in old.info.items()}
    Image.fromarray(edits[0].new).save(file := io.BytesIO(), "TGA", **options)
    return file.getvalue()
