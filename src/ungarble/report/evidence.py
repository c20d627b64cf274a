"""The evidence for a group's verdict, in plain words and where it helps, in a picture."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ungarble._core import Array, InputError, expit
from ungarble._scipy import ndimage
from ungarble.datasets import BufferSource, Source, batches
from ungarble.diagnosis.evidence.damage_map import map_damage, scale_cells
from ungarble.diagnosis.evidence.detector import detect
from ungarble.diagnosis.evidence.seams import cut_pairs
from ungarble.diagnosis.faults.files import FileDamage
from ungarble.diagnosis.findings.damage import describe_region
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Findings
from ungarble.report.page import Block, Facts, Picture, Pictures, clipped
from ungarble.report.pictures import LARGEST, address, marked, reduced, tinted
from ungarble.report.samples import Budget, read_shown, spread
from ungarble.transforms import (
    EXIF_TURNS,
    BayerPhase,
    Chain,
    ChromaSwap,
    Symmetry,
    Tiles,
    Transform,
    steps_of,
)
from ungarble.transforms.views import list_moves

STILL_PICTURES = ("mixed", "undecided", "disagreement", "exif")  # oddities that comparing finds
MAPPED, COMPARED = 4, 8  # images: whose map is drawn, and that are shown beside a group
MOST_SAMPLES = 20_000_000  # of an image whose seams and losses are traced
DENSE = 0.25  # the share of neighbours parted, from which seams are no longer lines
NAMED_LINES = 6
UNEXPLAINED = ("unknown", "unsolved", "noise")
LOOKS = "By looks alone, a typical image is damaged with a chance of"
BUT_SUSPECTED = (
    "Of groups with such evidence, {} are damaged. That does not settle this repair: {}."
)
LENGTH = "A typical image takes {:.1f} bits a sample to store"
BY_FORMAT = "The rules and checksums of the format, and how well the blocks of a JPEG fit together."
BY_MAP = "A network that has learnt what damage looks like. No repair that was tried is supported."
BLIND = "A turned or recoloured picture is as smooth as any, so the code length is no help."
BASES = {  # for the faults that no search of single images finds
    "raw": "Of all formats, sizes and strides that were tried, this one codes the bytes best.",
    "axes": "In this order of its axes, the whole array is smoother, from image to image too.",
    "figure": "The picture inside the figure was cut out, and examined like any other image.",
    "rescaled": "Their values have wrapped round, which keeps black at 0 among the lightest ones.",
    "standardised": "Their values are those that a common normalisation leaves behind.",
}


def evidence_blocks(findings: Findings, group: Group, budget: Budget) -> Iterator[Block]:
    """Only what bears on this kind of fault."""
    facts, pictures, source = dict[str, str](), list[Picture](), findings.source
    # Older findings hold a confidence for raw buffers and oddities, which nothing calibrated.
    weighed = group.transform or group.oddity in ("unknown", "unsolved")
    if weighed and group.confidence is not None and not findings.buffer_facts(group):
        chance = _chance(group.confidence)
        facts["Damage"] = f"The chance that these are damaged is put at {chance}."
        if group.caveat:
            facts["Damage"] = BUT_SUSPECTED.format(chance, group.caveat)
    facts |= _witnesses(findings, group)
    if source and group.transform and (image := _one_image(source, group)) is not None:
        with suppress(InputError):  # a chain whose moves do not fit the image by themselves
            name = f"image {clipped(findings.names[group.indices[0]])}"
            facts |= _seams(group, image, name, pictures)
            pictures += _losses(group.transform, image, name)
            pictures += _mark_doubtful_tiles(group.transform, image, name)
    if source and len(group.damage):
        with suppress(InputError, OSError):  # the source has changed since the scan
            pictures += _draw_maps(findings, source, group)
    if group.hypothesis and (next_best := group.hypothesis.rival):
        facts["Next best"] = f"{next_best[0].upper()}{next_best[1:]}."
    elif group.hypothesis and group.hypothesis.rival is not None and not group.rivals:
        facts["Next best"] = "No other repair that was tried came into question."
    if facts:
        yield Facts("The evidence", facts)
    if pictures := budget.take(pictures):
        yield Pictures("", pictures, "large")
    if source and _is_still_a_picture(group):
        others = read_shown(source, spread(np.flatnonzero(findings.labels < 0), COMPARED), budget)
        if pictures := budget.take(each.picture(128) for each in others):
            yield Pictures("Some images that are in no group, to compare", pictures)


def _chance(chance: float) -> str:
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def _is_still_a_picture(group: Group) -> bool:
    if group.transform is None:
        return group.oddity in STILL_PICTURES
    kinds = Symmetry | ChromaSwap | BayerPhase
    return not group.evidence and all(isinstance(step, kinds) for step in steps_of(group.transform))


def _witnesses(findings: Findings, group: Group) -> dict[str, str]:
    """What the detector and the code length said, or what spoke in their place."""
    if said := group.evidence:
        before, after = (_chance(expit(odds)) for odds in (said.odds_before, said.odds_after))
        return {
            "Detector": f"{LOOKS} {before} as found, and of {after} once repaired.",
            "Code length": f"{LENGTH.format(said.rate)}, and {said.saving:.1%} fewer once "
            "repaired: a true picture packs better than a garbled one.",
        }
    if _is_still_a_picture(group):
        against = "other images" if findings.arguments.reference is None else "the reference"
        seen = f", or on what the backbone {findings.vision} sees in them" * bool(findings.vision)
        return {
            "Comparison": f"{BLIND} The finding rests on how these differ from {against}{seen}."
        }
    if isinstance(group.transform, FileDamage):
        return {"Found by": BY_FORMAT}
    if group.transform:
        basis = BASES.get(steps_of(group.transform)[-1].kind)
        return {"Found by": basis} if basis else {}
    if group.oddity not in UNEXPLAINED or isinstance(findings.source, BufferSource):
        return {}
    return {"Found by": BY_MAP}


def _draw_maps(findings: Findings, source: Source, group: Group) -> Iterator[Picture]:
    """Tint a few images by where the map sees damage."""
    for batch in batches(source, spread(group.indices, MAPPED)):
        seen = map_damage(batch.images, detect(batch.images))
        turn = EXIF_TURNS[batch.orientation]
        for index, image, cells in zip(batch.indices, batch.images, seen.cells, strict=True):
            record = group.damage[np.searchsorted(group.indices, index)]
            found = f"{record['appearance']} {describe_region(record)}"
            shown = turn.apply(tinted(reduced(image, LARGEST), scale_cells(cells))[None])[0]
            caption = f"In pink, the damage in {clipped(findings.names[index])}: {found}"
            yield Picture(caption, [address(shown)])


def _one_image(source: Source, group: Group) -> Array | None:
    """One whose repair can be traced by itself, and at a fair cost."""
    if isinstance(source, BufferSource) or not group.transform or group.transform.span != 1:
        return None
    if isinstance(group.transform, FileDamage):
        return None
    images = (batch.images[0] for batch in batches(source, group.indices[:1]))
    return next((image for image in images if image.size <= MOST_SAMPLES), None)


def _seams(group: Group, image: Array, name: str, pictures: list[Picture]) -> dict[str, str]:
    """Where the repair parts neighbours. If those are lines, a picture of them is added."""
    moves = list_moves(group.transform) if group.transform else ()
    if not (group.evidence and moves):
        return {}
    below, right = cut_pairs(Chain(moves), image)
    if not (share := (below.sum() + right.sum()) / (below.size + right.size)):
        return {}
    lines = [*_lines(below.mean(axis=1), "row"), *_lines(right.mean(axis=0), "column")]
    parted = f"The repair parts {max(share, 0.001):.1%} of the neighbouring pixels"
    where = f"In {name}, they run {' and '.join(lines)}." if lines else f"{parted}."
    if share < DENSE:
        mask = np.pad(below, ((0, 1), (0, 0))) | np.pad(right, ((0, 0), (0, 1)))
        thick = ndimage.maximum_filter(mask, max(mask.shape) // 100 + 1)
        shown = address(marked(reduced(image, LARGEST), thick))
        pictures.append(Picture(f"In pink, the seams of {name}", [shown]))
    elif min(below.mean(), right.mean()) > 2 * DENSE:
        where = f"They are nearly everywhere. {parted}."
    cut, joined = group.evidence.major_cut_likeness, group.evidence.major_join_likeness
    if np.isfinite([cut, joined]).all():
        where += (
            f" Detail correlates at {cut:z.2f} across them, and at {joined:z.2f} across the joins"
        )
        where += " that the repair makes."
    return {"Seams": where}


def _lines(shares: Array, line: str) -> Iterator[str]:
    """Words for the rows or columns that a seam runs along, given how much of each it takes."""
    after = np.flatnonzero(shares > 0.5) + 1
    steps = {*np.diff(after).tolist()}
    if len(after) > 2 and len(steps) == 1:
        yield f"after every {line}" if steps == {1} else f"every {min(steps)} {line}s"
    elif len(after) > NAMED_LINES:
        yield f"between {line}s in {len(after):,} places"
    elif len(after):
        yield f"before {line}{'s' * (len(after) > 1)} {', '.join(map(str, after))}"


def _mark_doubtful_tiles(transform: Transform, image: Array, name: str) -> Iterator[Picture]:
    for tiles in (
        step for step in steps_of(transform) if isinstance(step, Tiles) and step.doubtful
    ):
        marks, places = np.zeros(image[None].shape, bool), tiles.locate_places(image[None])
        for place in tiles.doubtful:
            marks[places[place]] = True
        if (repaired := transform.undo(image[None])[0]).shape == image.shape:
            shown = marked(reduced(repaired, LARGEST), marks[0])
            yield Picture(f"In pink, the tiles of {name} that are in doubt", [address(shown)])


def _losses(transform: Transform, image: Array, name: str) -> Iterator[Picture]:
    if transform.loss and (lost := transform.lost(image[None])[0]).any():
        shown = marked(reduced(transform.undo(image[None])[0], LARGEST), lost)
        caption = f"In pink, the {lost.mean():.1%} of {name} that cannot come back"
        yield Picture(caption, [address(shown)])
