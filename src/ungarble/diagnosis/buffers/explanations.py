"""Try every kind of reading on one buffer, and keep the one that explains it best."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ungarble._core import Array, InputError
from ungarble.diagnosis.buffers.carving import find_stretches
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.frame_headers import find_records
from ungarble.diagnosis.buffers.indexed import find_palette, shade_indices
from ungarble.diagnosis.buffers.mipmaps import drop_mipmaps, drop_padding, drop_page_padding
from ungarble.diagnosis.buffers.stated import read_as_stated
from ungarble.diagnosis.buffers.textures import Texture, find_compressed, find_tiled
from ungarble.diagnosis.buffers.trust import estimate_trust
from ungarble.diagnosis.buffers.verdicts import Explanation, explain_rows
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms import Raw
from ungarble.transforms.colour_tables import ColourTable

NEAR_GAIN, OFFERED_GAIN = 0.002, 0.05  # behind the best grid, for a doubt and for a rival
GAIN_AS_SCORE = 10  # puts the leads of grids on the scale of those of plain rows
CONVINCING = 2.5  # the log-odds of a reading, from which no other kind is tried
WHOLE_BLOCKS = "the picture may end inside its last blocks"
NIBBLES = "the two indices of a byte may trade places"
PADDED = "its last rows or columns may be padding"


def explain(data: Array, clues: Clues) -> Explanation | None:
    """Find the reading of a buffer, or return None if its bytes fit no format."""
    offset = clues.hints.offset or 0
    if offset >= len(data):
        raise InputError(f"the offset {offset:,} lies past the last of {len(data):,} bytes")
    if stated := read_as_stated(data, clues):
        return Explanation(stated)
    best = None
    for found in filter(None, list_explanations(data, clues)):
        found = replace(found, log_odds=estimate_trust(data, found))
        if not best or found.log_odds > best.log_odds:
            best = found
        if best.log_odds > CONVINCING:
            break
    # A size that the user gives is not doubted.
    return replace(best, log_odds=np.inf) if best and clues.hints.shape else best


def list_explanations(data: Array, clues: Clues) -> Iterator[Explanation | None]:
    """Yield the best reading as compressed blocks, as indices, and as pixels."""
    offset, own = clues.hints.offset or 0, clues.from_start()
    if not clues.told_palette and (textures := find_compressed(data[offset:], own)):
        yield _shift(_explain_compressed(data[offset:], textures), offset)
    if table := clues.told_palette or (clues.may_be_indices and find_palette(data)):
        yield from _explain_indices(data, table, clues)
    if not clues.told_palette and clues.told_format not in clues.compressed_formats:
        yield from (_shift(each, offset) for each in _explain_pixels(data[offset:], own))


def explain_parts(data: Array, clues: Clues) -> Iterator[Explanation]:
    """Yield a reading for each picture that lies among the other contents of a file."""
    for start, stop, stride in find_stretches(data):
        first = max(start - stride // 3, 0) // 16 * 16  # the margins must not make a whole row
        if found := _shift(explain(data[first : stop + stride // 3], clues), first):
            yield found.with_doubt(
                "it lies among other data, so its first and last rows are a guess"
            )


def _explain_pixels(data: Array, clues: Clues) -> Iterator[Explanation | None]:
    """Yield the best reading as frames with headers, as tiles, and as plain rows."""
    if clues.may_have_records:
        yield _explain_records(data, clues)
    if clues.hints.tiling != "linear":
        yield from (_explain_tiles(data, each, clues) for each in find_tiled(data, clues))
    if clues.hints.tiling in (None, "linear"):
        yield _explain_largest_level(data, clues)


def _explain_largest_level(data: Array, clues: Clues) -> Explanation | None:
    """Read plain rows, and read them again without any mipmaps."""
    if (found := explain_rows(data, clues)) and not clues.hints.shape:
        found = found.map(partial(drop_page_padding, data))
    if not found or clues.hints.shape or not (cut := drop_mipmaps(data, found.raw)).mipmaps:
        return found
    level = explain_rows(data[cut.header : cut.header + cut.frame_bytes], clues.for_rows(cut))
    return _shift(level and level.map(lambda raw: replace(raw, mipmaps=True)), cut.header)


def _explain_compressed(data: Array, textures: Sequence[Texture]) -> Explanation:
    (best, gain, _), *others = _select_distinct(data, textures)
    close = [each for each in others if each.gain > gain - OFFERED_GAIN]
    doubts = [PADDED if best.tiling or best.padding else WHOLE_BLOCKS]
    if close and close[0].gain > gain - NEAR_GAIN:
        doubts.insert(0, f"it fits nearly as well that {close[0].raw.describe()}")
    rivals = tuple(Hypothesis(each.raw) for each in close)
    lead = GAIN_AS_SCORE * (gain - (others[0].gain if others else 0))
    return Explanation(Hypothesis(best, doubt="; ".join(doubts)), rivals, lead=lead, margin=lead)


def _select_distinct(data: Array, textures: Sequence[Texture]) -> list[Texture]:
    """Cut the first few textures down to their pictures, and keep those that differ."""
    distinct: dict[object, Texture] = {}
    for raw, gain, _ in (x for x in textures[:5] if x.gain > textures[0].gain - OFFERED_GAIN):
        cut = drop_padding(data, drop_mipmaps(data, raw))
        picture = cut.undo(data[None, None, :, None])[..., :3]
        distinct.setdefault((picture.shape, hash(picture.tobytes())), Texture(cut, gain))
    return list(distinct.values())


def _explain_tiles(data: Array, textures: Sequence[Texture], clues: Clues) -> Explanation | None:
    """Put the tiles into rows, and search those for their pixel format."""
    (tiled, gain, _), *others = _select_distinct(data, textures)
    plain, (rows,) = tiled.untile(data[None])
    found = explain_rows(rows[: plain.planes[0].stop], clues.for_rows(plain))
    if not (found and found.raw.pixel_format):
        return None

    def tile(raw: Raw, stand_in: Raw = tiled) -> Raw:
        shape = (*stand_in.shape[:2], raw.shape[2])
        return replace(
            stand_in,
            shape=shape,
            dtype=raw.dtype,
            pixel_format=raw.pixel_format,
            colours=raw.colours,
        )

    found = found.map(tile).with_doubt(PADDED if tiled.padding or tiled.gaps else "")
    if (
        others
        and others[0].gain > gain - NEAR_GAIN
        and others[0].raw.shape[1::-1] != tiled.shape[:2]
    ):
        found = found.with_doubt("another order of its tiles fits nearly as well")
    rivals = (replace(found.hypothesis, transform=tile(found.raw, x.raw)) for x in others)
    sides = (
        tiled.frame_bytes // tiled.planes[0].stride,
        tiled.planes[0].stride // tiled.planes[0].packing.block,
    )
    is_symmetric = all(side.bit_count() == 1 for side in sides) and not clues.hints.tiling
    is_known = tiled.tiling_name not in (tiled.tiling, "morton", "twiddled")
    if is_symmetric and not is_known:  # x and y can trade places
        hypothesis = replace(found.hypothesis, open=(*found.hypothesis.open, "transpose"))
        found = replace(found, hypothesis=hypothesis)
    return replace(found.with_rivals([*rivals]), lead=textures[0].lead)


def _explain_records(data: Array, clues: Clues) -> Explanation | None:
    """Read the first of several frames that each have a header, and repeat that reading."""
    if not (records := find_records(data)):
        return None
    start, length = records
    found = _shift(explain_rows(data[start : start + length], clues), start)
    if not found or found.raw.frames > 1 or found.raw.frame_bytes >= length:
        return None

    def repeat(raw: Raw) -> Raw:
        *gaps, last = raw.gaps or (0,) * len(raw.planes)
        spare = length - replace(raw, frames=1).frame_bytes
        return replace(
            raw, frames=(len(data) - start) // length, gaps=(*gaps, last + max(spare, 0))
        )

    return replace(found, rivals=()).map(repeat)


def _explain_indices(data: Array, table: ColourTable, clues: Clues) -> Iterator[Explanation]:
    """Search the brightness of the bytes under a palette, as a grey picture."""
    start, greys = shade_indices(data, table)
    names: tuple[str, ...]
    if table.entries <= 16 and data[start : start + len(greys)].max() >= 16:
        grey, names, greys = "gray4", ("pal4", "pal4_lsb"), data
    else:
        grey, names = "gray", ("pal8",)
    if clues.hints.offset is not None:
        start, greys = clues.hints.offset, greys[max(clues.hints.offset - start, 0) :]
    options = _explain_pixels(greys, clues.from_start().in_format(grey))
    for found in filter(None, (_shift(each, start) for each in options)):
        best = found.map(lambda raw: replace(raw, pixel_format=names[0]).with_palette(table))
        turns = best.hypothesis.open + (() if table.given else ("bgr",))
        best = replace(best, hypothesis=replace(best.hypothesis, open=turns))
        others = [Hypothesis(replace(best.raw, pixel_format=name)) for name in names[1:]]
        yield best.with_rivals(others).with_doubt(NIBBLES if others else "")


def _shift(found: Explanation | None, offset: int) -> Explanation | None:
    """Turn a reading of the bytes from an offset on into one of the whole buffer."""

    def move(raw: Raw) -> Raw:
        table = raw.palette
        if table and not table.given:
            table = table._replace(offset=table.offset + offset)
        return replace(raw, header=raw.header + offset, palette=table)

    return found and found.map(move)
