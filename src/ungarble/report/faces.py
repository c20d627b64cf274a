"""The pages for a gallery of faces, and for its matches."""

from collections import Counter
from collections.abc import Iterator

from ungarble.recognition import Gallery, Matches, pca
from ungarble.report.page import Block, Page, Picture, Pictures, Section, Table, Text, page_of
from ungarble.report.pictures import address, signed
from ungarble.report.scan import skipped_blocks

MOST_QUERIES, MOST_PEOPLE, MOST_AXES = 60, 200, 7
NO_PROOF = "A match says which gallery face is nearest. It is no proof of identity."


def _eigenfaces(gallery: Gallery) -> Section:
    portraits = gallery.portraits[:MOST_PEOPLE]
    basis, size = pca(portraits.reshape(len(portraits), -1), MOST_AXES), portraits.shape[1:]
    axes = [
        Picture(f"axis {k + 1}", [address(signed(axis.reshape(size)))])
        for k, axis in enumerate(basis.axes)
    ]
    mean = Picture("mean face", [address(basis.mean.reshape(size))])
    return Section(
        "How the people differ",
        [Pictures("The mean face, and the leading axes (eigenfaces)", [mean, *axes])],
    )


def _cautions(gallery: Gallery) -> list[Block]:
    return [Text(words) for words in (gallery.warning, NO_PROOF) if words]


@page_of.register
def _gallery_page(gallery: Gallery) -> Page:
    people = [
        Picture(name, [address(face)])
        for name, face in zip(gallery.people[:MOST_PEOPLE], gallery.portraits, strict=False)
    ]
    sections = [
        Section("People", [Pictures("", people), *skipped_blocks(gallery.skipped)]),
        _eigenfaces(gallery),
    ]
    return Page(
        "faces enroll",
        f"{len(gallery.people):,} people are enrolled",
        [Text(gallery.trial), *_cautions(gallery)],
        sections=sections,
    )


def _comparisons(result: Matches) -> Iterator[Block]:
    portraits = dict(zip(result.gallery.people, result.gallery.portraits, strict=True))
    totals, seen = Counter(match.name for match in result.images), Counter[str]()
    for match, face in zip(result.images, result.faces, strict=True):
        if match.box is None or seen.total() == MOST_QUERIES:
            continue
        seen[match.name] += 1
        which = f", face {seen[match.name]} of {totals[match.name]}" * (totals[match.name] > 1)
        said = {"named": f"matches person {match.person}", "stranger": "is a stranger"}
        asked = Picture("at {}, {}".format(*match.box), [address(face)])
        nearest = [
            Picture(f"{name} ({distance:.2f})", [address(portraits[name])])
            for name, distance in match.candidates[:3]
        ]
        title = f"Image {match.name}{which} {said.get(match.outcome, 'has no clear match')}"
        yield Pictures(title, [asked, *nearest], "row")


@page_of.register
def _matches_page(result: Matches) -> Page:
    rows = [
        (m.name, ", ".join(map(str, m.box)), m.answer, m.nearest, f"{m.distance:.2f}")
        if m.box
        else (m.name, "", m.answer, "", "")
        for m in result.images
    ]
    header = ("Image", "Left, top, width, height", "Person", "Nearest", "Distance")
    blocks = [
        *_comparisons(result),
        Table(header, rows, folded="All matches"),
        *skipped_blocks(result.skipped),
    ]
    outcomes = Counter(match.outcome for match in result.images)
    faces = len(rows) - outcomes["no face"]
    rule = f"A face is named if it is within {result.threshold:.2f} of a person who clearly leads."
    return Page(
        "faces identify",
        f"{outcomes['named']:,} of {faces:,} faces match the gallery"
        if faces
        else "No face was found",
        [Text(rule), *_cautions(result.gallery)],
        {
            "strangers": outcomes["stranger"],
            "unsure": outcomes["unsure"],
            "images with no face": outcomes["no face"],
        },
        [Section("Each face beside its nearest", blocks), _eigenfaces(result.gallery)],
    )
