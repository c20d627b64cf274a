"""The pages for a gallery of faces, and for its matches."""

from collections import Counter
from collections.abc import Iterator

from ungarble.recognition import Gallery, Matches, pca
from ungarble.recognition.matching import Match
from ungarble.report.page import Block, Page, Picture, Pictures, Section, Table, Text, page_of
from ungarble.report.pictures import address, signed
from ungarble.report.scan import IN_MEMORY, skipped_blocks

MOST_QUERIES, MOST_PEOPLE, MOST_AXES = 60, 200, 7
EIGENFACES = (
    "Each axis is a way in which the enrolled faces differ: red is lighter than the mean face "
    "where blue is darker. The first axes are often the lighting."
)
NO_PROOF = "A match says which gallery face is nearest. It is no proof of identity."


def _eigenfaces(gallery: Gallery) -> Section:
    portraits = gallery.portraits[:MOST_PEOPLE]
    basis, size = pca(portraits.reshape(len(portraits), -1), MOST_AXES), portraits.shape[1:]
    axes = [
        Picture(f"axis {k + 1}", [address(signed(axis.reshape(size)))])
        for k, axis in enumerate(basis.axes)
    ]
    mean = Picture("mean face", [address(basis.mean.reshape(size))])
    title = "The mean face, and the leading axes (eigenfaces)"
    return Section("How the people differ", [Pictures(title, [mean, *axes], note=EIGENFACES)])


def _cautions(gallery: Gallery) -> list[Block]:
    return [Text(words) for words in (gallery.warning, NO_PROOF) if words]


@page_of.register
def _gallery_page(gallery: Gallery) -> Page:
    people = [
        Picture(name, [address(face)])
        for name, face in zip(gallery.people[:MOST_PEOPLE], gallery.portraits, strict=False)
    ]
    blocks = [Pictures("", people, total=len(gallery.people)), *skipped_blocks(gallery.skipped)]
    return Page(
        "faces enroll",
        f"{len(gallery.people):,} people are enrolled",
        [Text(gallery.trial), *_cautions(gallery)],
        sections=[Section("People", blocks), _eigenfaces(gallery)],
        source=gallery.source or IN_MEMORY,
    )


def _comparisons(result: Matches) -> Iterator[Block]:
    portraits = dict(zip(result.gallery.people, result.gallery.portraits, strict=True))
    totals, seen = Counter(match.name for match in result.images), Counter[str]()
    for match, face in zip(result.images, result.faces, strict=True):
        if match.box is None or seen.total() == MOST_QUERIES:
            continue
        seen[match.name] += 1
        which = f", face {seen[match.name]} of {totals[match.name]}" * (totals[match.name] > 1)
        asked = Picture("this face, at x {}, y {}".format(*match.box), [address(face)])
        nearest = [
            Picture(f"{_person(name)}, {distance:.2f} away", [address(portraits[name])])
            for name, distance in match.candidates[:3]
        ]
        title = f"Image {match.name}{which} {_outcome(match)}"
        yield Pictures(title, [asked, *nearest], "row")
    if (faces := sum(match.box is not None for match in result.images)) > MOST_QUERIES:
        yield Text(f"These are the first {MOST_QUERIES} of {faces:,} faces. --json lists them all.")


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
    limit = result.gallery.naming_distance
    rule = f"A face is named if it is within {limit:.2f} of a person who clearly leads."
    return Page(
        "faces identify",
        _headline(result, faces, outcomes["named"]),
        [Text(rule), *_cautions(result.gallery)],
        {
            "strangers": outcomes["stranger"],
            "unsure": outcomes["unsure"],
            "images with no face": outcomes["no face"],
        },
        [Section("Each face beside its nearest", blocks), _eigenfaces(result.gallery)],
        f"{result.source or IN_MEMORY}, against {result.gallery.source or 'a gallery in memory'}",
    )


def _headline(result: Matches, faces: int, named: int) -> str:
    if faces != 1:
        return f"{named:,} of {faces:,} faces match the gallery" if faces else "No face was found"
    (match,) = (each for each in result.images if each.box)
    return f"The face {_outcome(match)}"


def _person(name: str | None) -> str:
    """A bare number would not read as a name."""
    return f"person {name}" if str(name).isdigit() else str(name)


def _outcome(match: Match) -> str:
    said = {"named": f"matches {_person(match.person)}", "stranger": "is a stranger"}
    return said.get(match.outcome, "has no clear match")
