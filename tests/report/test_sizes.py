"""A page stays under 5 MB, and says what it leaves out."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ungarble
from tests.real import cifar
from tests.report.using import executed, opened, planted_findings
from ungarble import report
from ungarble.datasets import Skipped
from ungarble.report.page import Pictures, page_of, render
from ungarble.transforms import Roll

RNG = np.random.default_rng(0)
LIMIT = 5_000_000


@pytest.mark.slow
def test_hundreds_of_groups_have_cards_and_the_command_covers_the_rest(page, tmp_path):
    images = RNG.integers(256, size=(400, 32, 32, 3), dtype=np.uint8)  # noise packs worst
    found = planted_findings(images, {"all": (range(400), Roll(1, 1))})
    parts = ({"indices": [k], "digests": found.groups[0].digests[k : k + 1]} for k in range(400))
    groups = [
        replace(
            found.groups[0],
            name=f"roll-{k}",
            caveat="doubt" * (k == 398),
            lossy=np.zeros(1, bool),
            **{n: np.array(v) for n, v in part.items()},
        )
        for k, part in enumerate(parts)
    ]
    found = replace(found, groups=tuple(groups))
    result = ungarble.repair(images, found, skip="roll-399", out=tmp_path / "out.npy")
    report.write(result, file := tmp_path / "page.html")
    assert file.stat().st_size < LIMIT
    opened(page, file)
    cards = page.locator("section[data-action]:has(img)").count()
    assert 200 < cards < 398
    assert page.get_by_text(f"Only the first {cards} of 400 groups have a card").is_visible()
    page.check("#group-17 [value=skip]")
    code = page.locator("#command code").text_content()
    again = np.load(executed(code, images=images, found=found)["repaired"].out)
    assert np.flatnonzero((again == images).all(axis=(1, 2, 3))).tolist() == [16, 398, 399]


@pytest.mark.slow
def test_large_images_are_reduced_and_one_has_a_detail_at_full_size():
    image = RNG.integers(256, size=(900, 1200, 3), dtype=np.uint8)
    page = page_of(planted_findings([image] * 14, {"roll-1": (range(14), Roll(1, 1))}))
    every, detail = (block for block in page.sections[1].blocks if isinstance(block, Pictures))
    assert (len(every.items), len(detail.items)) == (14, 1)
    assert every.note.startswith("Images of up to 900x1200 are reduced to ")
    assert len(render(page).encode()) < LIMIT


@pytest.mark.slow
def test_of_very_many_names_those_in_groups_are_kept_and_the_page_says_where_to_look():
    found = planted_findings(cifar()[:9], {"roll-1": (range(9), Roll(1, 1))})
    names = [f"{number:x}.png" for number in RNG.integers(1 << 62, size=500_000).tolist()]
    found = replace(found, names=names, scores=np.ones(len(names)), folder=Path("found"))
    skipped = tuple(Skipped(f"{name}'" * 40, "not an image file") for name in names[:60_000])
    for more, searchable in (((), True), (skipped, False)):
        text = report.to_html(replace(found, skipped=more))
        assert len(text.encode()) < LIMIT
        assert "too many for a page" in text
        assert f"{Path('found/images.csv').absolute()} has every image" in text
        assert ('id="lookup"' in text) == searchable
    assert "These are the first 200 of 60,000." in text
