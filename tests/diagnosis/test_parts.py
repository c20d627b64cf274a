"""A very large source is scanned in parts, and its names are made on demand."""

import numpy as np
import pytest

import ungarble
from tests.planted import EXACT, scramble, symmetries
from ungarble.datasets import Block, names, parts, stacks
from ungarble.demo.garbled import cifar


@pytest.mark.slow
def test_parts_give_one_group_for_a_cause_and_a_whole_repair(tmp_path, monkeypatch):
    original = cifar()[:120]
    original[70] = 0
    images = original.copy()
    images[::7][:10] = [*map(EXACT["planar as interleaved"][1], images[::7][:10])]
    images[100] = EXACT["Fortran order"][1](images[100])
    np.savez(path := tmp_path / "set.npz", first=images[:45], second=images[45:])
    whole, steps = ungarble.scan(path), set()

    monkeypatch.setattr(stacks, "BATCH_SAMPLES", 9 * images[0].size)
    monkeypatch.setattr(parts, "LARGEST", 40)
    monkeypatch.setattr(names, "MOST_LISTED", 5)
    found = ungarble.scan(path, out=tmp_path / "found", progress=lambda step, *_: steps.add(step))
    assert "Part 3 of 3: Scoring" in steps
    assert isinstance(found.names, names.Names)
    assert (found.names, found.names[-1], found.names[44:46]) == (
        whole.names,
        "second/74",
        ["first/44", "second/0"],
    )
    assert [(g.name, g.count, g.repair) for g in found.groups] == [
        ("layout-1", 10, "exact"),
        ("layout-2", 1, "exact"),
    ]
    assert np.array_equal(found.labels, whole.labels)
    assert np.allclose(found.scores, whole.scores, atol=2e-3)
    assert (found.tally, found.skipped) == (whole.tally, whole.skipped)
    assert np.array_equal(ungarble.repair(path, tmp_path / "found"), original)


@pytest.mark.slow
def test_parts_give_a_permutation_one_orientation(monkeypatch):
    monkeypatch.setattr(parts, "LARGEST", 150)
    original = cifar()[:600]
    damaged = [*scramble(original[:448], 1), *scramble(original[448:], 2)]
    findings = ungarble.scan(damaged)
    assert [group.count for group in findings.groups] == [448, 152]
    repaired = np.array(ungarble.repair(damaged, findings))
    for rows in (slice(448), slice(448, None)):
        assert any(np.array_equal(each, original[rows]) for each in symmetries(repaired[rows]))


def test_a_billion_images_are_opened_without_a_row_for_each():
    from ungarble.datasets import Form, Hints, open_source

    images = np.broadcast_to(cifar()[0], (10**9, 32, 32, 3))
    source = open_source(images, Hints(), lambda _, array: Form.of(array.shape, "nhwc"))
    runs = parts.parts_of(source)
    last = parts.Part(source, runs[-1])
    assert (len(runs), sum(map(len, runs)), last.names[-1]) == (954, 10**9, "999999999")
    assert [batch.indices.tolist() for batch in last.read([0, 1])] == [[0, 1]]
    assert last.blocks == [Block(range(len(runs[-1])))]


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (range(4, 30), Block(range(6, 16), "video", sample=(0, 5))),
        (range(10), None),
        (range(13, 18), Block(range(5), "video", sample=(2,))),
    ],
)
def test_the_sample_of_a_video_follows_it_into_a_part(run, expected):
    assert parts._within(Block(range(10, 20), "video", sample=(0, 5)), run) == expected
