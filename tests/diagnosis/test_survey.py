"""Where the backbone is made to look, and how its absence is met. None of this needs it."""

import numpy as np
import pytest

import ungarble
from tests.real import cifar
from ungarble.diagnosis.evidence.vision import loading
from ungarble.diagnosis.evidence.vision.states import BGR, PRIOR
from ungarble.diagnosis.runs.backbone import CHAIN, choose_first, cut_cells
from ungarble.diagnosis.runs.chain import locate_spans
from ungarble.diagnosis.runs.order import order_images


def surveyed(faulty, parts, strength=6.0, hinted=False):
    """With a made-up backbone, which errs about one image in thirty. Also counts its passes."""
    rng, asked = np.random.default_rng(0), []

    def measure(positions):
        asked.extend(positions)
        told = rng.normal(-strength, strength / 3, (len(positions), *PRIOR.shape))
        told[np.arange(len(positions)), 0, BGR * faulty[positions]] = 0
        return (told - told.max(axis=(1, 2), keepdims=True)).reshape(len(positions), -1)

    cells = cut_cells(borders := np.array(parts))
    first = choose_first(borders, cells, np.add.reduceat(faulty, cells[:-1]) * hinted)
    marked = np.zeros(len(faulty), bool)
    for span in locate_spans(CHAIN, borders, first, measure):
        marked[span.positions] = True
    return marked, len(asked), (np.diff(np.searchsorted(np.sort(asked), parts)) == 0).sum()


def among(count, part):
    faulty = np.zeros(count, int)
    faulty[part] = 1
    return faulty


def test_a_clean_set_costs_hardly_more_for_being_large():
    small, large = (surveyed(among(n, []), range(0, n + 1, n // 10)) for n in (1_000, 1_000_000))
    assert not small[0].any()
    assert not large[0].any()
    assert large[1] < 1.5 * small[1] < 250


def test_a_subfolder_is_found_to_its_borders():
    faulty = among(4000, np.s_[1240:1260])
    assert (surveyed(faulty, range(0, 4001, 20))[0] == faulty).all()


@pytest.mark.parametrize(("count", "hinted"), [(300, False), (50_000, True)])
def test_the_ends_of_a_run_are_sought_out(count, hinted):
    faulty = among(count, np.s_[111:178])
    marked, passes, _ = surveyed(faulty, [0, count], hinted=hinted)
    assert (marked != faulty).sum() <= 1
    assert passes < 200


def test_a_fault_of_the_whole_set_reaches_the_subfolders_that_were_not_seen():
    marked, passes, unseen = surveyed(among(10_000, np.s_[:]), range(0, 10_001, 5))
    assert marked.mean() > 0.99
    assert (passes < 750, unseen > 1000) == (True, True)


def test_a_backbone_without_a_view_is_not_asked_again():
    marked, passes, _ = surveyed(among(5000, np.s_[:]), [0, 5000], strength=0.0)
    assert (marked.any(), passes < 70) == (False, True)


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        (lambda i: f"{'ab'[i // 24]}/{i}", [range(24), range(24, 48)]),
        (lambda i: f"{i // 2}_{['left', 'right'][i % 2]}", [range(0, 48, 2), range(1, 48, 2)]),
        (lambda i: f"{i // 2}/{['left', 'right'][i % 2]}", [range(0, 48, 2), range(1, 48, 2)]),
        (lambda i: chr(97 + i // 8) + chr(97 + i % 8), [range(48)]),
    ],
)
def test_subfolders_and_cameras_are_parts(name, parts):
    found = order_images([*map(name, range(48))], np.arange(48)).split(np.arange(48))
    assert [each.tolist() for each in found] == [list(each) for each in parts]


def test_without_the_extra_one_line_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.delenv(loading.SETTING)
    monkeypatch.setattr(loading, "LIBRARIES", ("a_library_that_is_absent",))
    findings = ungarble.scan(cifar()[:30])
    (line,) = findings.unchecked
    assert ("were not checked" in line, "the vision extra" in line) == (True, True)
    assert findings.as_json()["vision"] is None
    with pytest.raises(ungarble.InputError, match="needs the vision extra"):
        ungarble.scan(cifar()[:30], vision=True)
