"""The pages for a gallery of faces, and for its matches."""

from ungarble.recognition import Gallery, Matches
from ungarble.report.page import Block, Page, Picture, Pictures, Section, Table, Text, page_of
from ungarble.report.pictures import address, signed
from ungarble.report.scan import skipped_blocks

MOST_QUERIES = 60
NO_PROOF = "A match says which gallery face is nearest. It is no proof of identity."


def _face_space(gallery: Gallery) -> Section:
    axes = [
        Picture(f"axis {k + 1}", [address(signed(axis.reshape(gallery.size)))])
        for k, axis in enumerate(gallery.space.axes[:7])
    ]
    mean = Picture("mean face", [address(gallery.space.mean.reshape(gallery.size))])
    return Section(
        "The face space",
        [Pictures("The mean face, and the leading axes (eigenfaces)", [mean, *axes])],
    )


@page_of.register
def _gallery_page(gallery: Gallery) -> Page:
    people = [
        Picture(name, [address(face / 255)])
        for name, face in zip(gallery.people[:200], gallery.portraits, strict=False)
    ]
    sections = [
        Section("People", [Pictures("", people), *skipped_blocks(gallery.skipped)]),
        _face_space(gallery),
    ]
    return Page(
        "faces enroll",
        f"{len(gallery.people):,} people are enrolled",
        [Text(NO_PROOF)],
        sections=sections,
    )


@page_of.register
def _matches_page(result: Matches) -> Page:
    portraits = dict(zip(result.gallery.people, result.gallery.portraits / 255, strict=True))
    blocks: list[Block] = []
    for match, face in zip(result.images[:MOST_QUERIES], result.faces, strict=False):
        nearest = [
            Picture(f"{name} ({d:.2f})", [address(portraits[name])])
            for name, d in match.candidates[:3]
        ]
        blocks.append(
            Pictures(
                f"{match.name}: {match.person or 'a stranger'}",
                [Picture("asked", [address(face)]), *nearest],
                "row",
            )
        )
    rows = [
        (m.name, m.person or "a stranger", m.nearest, f"{m.distance:.2f}") for m in result.images
    ]
    blocks += [
        Table(("Image", "Person", "Nearest", "Distance"), rows, folded="All matches"),
        *skipped_blocks(result.skipped),
    ]
    known = sum(match.person is not None for match in result.images)
    lead = [
        Text(
            f"A face farther than {result.threshold:.2f} from everyone is a stranger's. {NO_PROOF}"
        )
    ]
    sections = [Section("Each face beside its nearest", blocks), _face_space(result.gallery)]
    return Page(
        "faces identify",
        f"{known:,} of {len(rows):,} faces match the gallery",
        lead,
        sections=sections,
    )
