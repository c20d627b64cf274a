"""What a TIFF file says of its size and sample type besides the tags, which must stay true."""

import json
import re
from collections.abc import Mapping, Sequence

import tifffile

from ungarble.datasets.codecs.picture import Edited
from ungarble.datasets.codecs.tiff.reading import Page
from ungarble.datasets.source import CannotKeep

# What tifffile may say of a page whose description we can bring up to date, or need not.
UNDERSTOOD = {"imagej", "ome", "shaped", "contiguous", "final", "memmappable", "tiled"}
UNDERSTOOD |= {"multipage", "reduced", "jfif", "subsampled"}


def resized(pages: Sequence[Page], edits: Mapping[int, Edited]) -> dict[int, bytes]:
    """The new descriptions of pages, where an edit changes a size or a sample type."""
    kinds = {(e.old.shape, e.old.dtype, e.new.shape, e.new.dtype) for e in edits.values()}
    if all(kind[:2] == kind[2:] for kind in kinds):
        return {}
    first = pages[0].directory
    if foreign := first.flags - UNDERSTOOD:
        raise CannotKeep(f"its {min(foreign)} metadata depend on its size and sample type")
    if not first.flags & {"imagej", "ome", "shaped"}:
        return {}
    if len(edits) < len(pages) or len(kinds) > 1:
        raise CannotKeep("its pages must be alike, and the change would make some differ")
    edit = edits[0]
    if first.is_shaped:
        described = (k for k, p in enumerate(pages) if p.directory.is_shaped and not p.slice)
        return {k: _shaped(pages[k].directory, edit) for k in described}
    edit.check_same_kind()
    return {0: _ome(first, edit)} if first.is_ome else {}


def _shaped(page: tifffile.TiffPage, edit: Edited) -> bytes:
    """tifffile's own record of an array's shape, which ends in the shape of a page."""
    record = json.loads(page.description)
    if edit.new.shape[2:] != edit.old.shape[2:]:  # which only a file of one page allows
        return json.dumps(record | {"shape": edit.new.shape}).encode()
    places = [place for place, size in enumerate(record["shape"]) if size > 1][-len(page.axes) :]
    sides = dict(zip("YX", edit.new.shape, strict=False))
    for place, axis, size in zip(places, page.axes, page.shape, strict=True):
        if record["shape"][place] != size:
            raise CannotKeep("its description has a shape that its pages do not")
        record["shape"][place] = sides.get(axis, size)
    return json.dumps(record).encode()


def _ome(page: tifffile.TiffPage, edit: Edited) -> bytes:
    if len(set(re.findall(r'FileName="([^"]*)"', page.description))) > 1:
        raise CannotKeep("it shares its size with the other files of its data set")
    sides = dict(zip("YX", edit.new.shape, strict=False))
    new = re.sub(r"(\sSize([YX])=.)\d+", lambda m: f"{m[1]}{sides[m[2]]}", page.description)
    return new.encode()
