"""Faults that were followed by JPEG, by a video codec, or by the shrinking of a figure."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

import ungarble
from tests.figures import imshow
from tests.planted import EXACT, padded
from tests.tensors import pan, resized
from tests.videos import read_video, write_video
from ungarble.datasets import Hints, open_source
from ungarble.diagnosis.evidence import lossy_code
from ungarble.diagnosis.evidence.lossy_code import measure_lossy_cost
from ungarble.diagnosis.readings.forms import find_form
from ungarble.diagnosis.steps.shots import SWITCH, _find_best_path, _split_shots

RESHAPED, ROLLED = EXACT["planar as interleaved"][1], EXACT["roll"][1]


def film(path, frames):
    return write_video(path, frames, crf="23", preset="medium")  # FFmpeg's defaults


def test_the_coarse_code_of_one_step_is_that_of_its_haar_coefficients():
    image = np.uint8([[0, 64], [0, 64]])[None, ..., None]
    assert measure_lossy_cost(image) == pytest.approx(np.log2(1 + (64 / lossy_code.STEP) ** 2) / 2)
    assert measure_lossy_cost(np.full((1, 9, 9, 3), 77, np.uint8)) == 0


def test_the_coarse_code_does_not_depend_on_its_strips(monkeypatch):
    images = data.coffee()[None, :301, :200]
    whole = measure_lossy_cost(images)
    monkeypatch.setattr(lossy_code, "STRIP", 16)
    assert measure_lossy_cost(images) == pytest.approx(whole, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage", [RESHAPED, ROLLED, partial(padded, extra=12)], ids=["reshape", "roll", "stride"]
)
def test_a_garbled_shot_in_default_h264_is_repaired_whole(damage, tmp_path):
    clean = pan(data.coffee(), 30, (480, 640), 3)
    path = film(tmp_path / "in.mp4", [*clean[:5], *map(damage, clean[5:25]), *clean[25:]])
    result = ungarble.repair(path, out=tmp_path / "out.mp4")
    assert [(g.repair, g.indices.tolist()) for g in result.findings.groups] == [
        ("partial", [*range(5, 25)])
    ]
    errors = np.abs(read_video(result.out)[0][:, :-4] - clean[:, :-4].astype(np.int16))
    assert errors.mean(axis=(1, 2, 3)).max() < 10


@pytest.mark.slow
def test_a_shot_whose_colours_the_codec_destroyed_is_reported_whole(tmp_path):
    # Padding of two bytes gives each row another channel order, which 4:2:0 chroma averages away.
    clean = pan(data.coffee(), 16, (480, 640), 3)
    path = film(tmp_path / "in.mp4", [*clean[:3], *map(padded, clean[3:13]), *clean[13:]])
    groups = ungarble.scan(path).groups
    assert [group.indices.tolist() for group in groups] == [[*range(3, 13)]]
    assert groups[0].repair in ("none", "suspected")


@pytest.mark.slow
def test_a_clean_frame_inside_a_garbled_shot_is_left_alone(tmp_path):
    clean = pan(data.coffee(), 16, (240, 320), 2)
    frames = [frame if k == 8 else RESHAPED(frame) for k, frame in enumerate(clean)]
    (group,) = ungarble.scan(film(tmp_path / "in.mp4", frames)).groups
    assert group.indices.tolist() == [k for k in range(16) if k != 8]


def test_a_quick_pan_is_one_shot_and_a_slide_show_is_many():
    def count_shots(frames):
        source = open_source(frames, Hints(), lambda _, array: find_form(array, Hints()))
        scores = SimpleNamespace(source=source, examined=np.ones(len(frames), bool))
        return len(_split_shots(scores, range(len(frames))))

    texture = ndimage.gaussian_filter(np.random.default_rng(0).random((200, 200)), 2)
    assert count_shots([texture[:60, 2 * k :][:, :80] for k in range(12)]) == 1
    assert count_shots([texture[:60, 15 * k :][:, :30] for k in range(10)]) == 10


def test_a_shot_changes_its_cause_only_for_evidence_that_pays_for_the_change():
    def find_path(saving):
        return _find_best_path(np.pad([[SWITCH] * 3 + [saving] + [SWITCH] * 3], ((1, 0), (0, 0))).T)

    assert find_path(-1.9 * SWITCH).tolist() == [1, 1, 1, 1, 1, 1, 1]
    assert find_path(-2.1 * SWITCH).tolist() == [1, 1, 1, 0, 1, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize("photograph", [data.coffee, data.astronaut, data.chelsea])
def test_a_reshape_in_a_jpeg_of_two_megapixels_is_repaired(photograph, tmp_path):
    Image.fromarray(RESHAPED(resized(photograph(), 1200, 1600))).save(tmp_path / "a.jpg")
    (group,) = ungarble.scan(tmp_path / "a.jpg").groups
    assert (group.repair, "Planar data (CHW)" in group.summary) == ("partial", True)


@pytest.mark.slow
def test_a_reshape_is_named_in_a_figure_that_shrank_it():
    (group,) = ungarble.scan([imshow(RESHAPED(resized(data.astronaut(), 889, 929)))]).groups
    assert (group.fault, "Planar data (CHW)" in group.summary) == ("layout+figure", True)
