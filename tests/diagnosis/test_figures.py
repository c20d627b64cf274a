"""The picture in a screenshot is diagnosed, and the screenshot is never changed unasked."""

import matplotlib.style
import numpy as np
import pytest

import ungarble
from tests.figures import imshow, in_a_window
from tests.files import snapshot, write_folder
from tests.planted import same
from tests.real import cifar, snapshots
from tests.tensors import resized
from ungarble.diagnosis.figures.panels import find_panels

PICTURE = snapshots()[0]


def planar(x):
    return x.transpose(2, 0, 1).reshape(x.shape)


@pytest.mark.parametrize(
    ("picture", "options", "error"),
    [
        (cifar()[0], {}, 0),
        (cifar()[0], {"bare": True, "title": "a ship"}, 0),
        (PICTURE, {}, 0),
        (resized(PICTURE, 224, 224), {}, 1),
        (PICTURE[..., 1], {"bar": True, "vmin": 0, "vmax": 255}, 2),
        (cifar()[0, ..., 1], {"cmap": "gray", "vmin": 0, "vmax": 255}, 1),
    ],
)
def test_the_grid_of_an_enlarged_picture_is_recovered(picture, options, error):
    for screen in (figure := imshow(picture, **options), in_a_window(figure)):
        (panel,) = find_panels(screen)
        found = panel.undo(screen[None])[0]
        assert found.shape == np.atleast_3d(picture).shape
        assert np.abs(found - np.atleast_3d(picture).astype(int))[1:-1, 1:-1].mean() <= error


def test_a_figure_is_suspected_and_its_fault_named(tmp_path):
    folder = write_folder(
        tmp_path / "in", [imshow(PICTURE), imshow(cifar()[1], planar(cifar()[0]))]
    )
    result = ungarble.repair(folder, out=tmp_path / "out")
    (group,) = result.findings.groups
    assert (group.fault, group.repair, group.indices.tolist()) == (
        "layout+figure",
        "suspected",
        [1],
    )
    assert "Planar data (CHW) was reshaped to HWC" in group.summary
    assert snapshot(result.out) == snapshot(folder)
    ungarble.scan(folder, out=tmp_path / "found")
    assert same(ungarble.repair(folder, tmp_path / "found", accept=group.name)[1], cifar()[0])


def test_a_picture_that_was_shrunk_is_reported_without_a_repair():
    large = resized(PICTURE, 480, 640)
    (group,) = ungarble.scan([imshow(large.reshape(640, 480, 3))]).groups
    assert (group.fault, group.repair) == ("unknown", "none")


@pytest.mark.slow
def test_clean_figures_share_their_axes_and_pass():
    assert ungarble.check([imshow(x) for x in cifar()[:18]]).examined == 18


def test_a_dark_figure_has_a_light_frame():
    with matplotlib.style.context("dark_background"):
        (panel,) = find_panels(screen := imshow(cifar()[0]))
    assert same(panel.undo(screen[None])[0], cifar()[0])


def test_a_padded_picture_is_no_figure():
    assert not find_panels(np.pad(PICTURE, ((20, 20), (30, 30), (0, 0)), constant_values=255))
