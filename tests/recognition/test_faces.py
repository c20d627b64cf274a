import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image
from skimage import data as samples

from tests.files import write_folder
from tests.real import large
from ungarble.demo.examples import portraits
from ungarble.recognition import enroll, identify, pca

APPLES = [
    [0.15, 10.5],
    [0.05, 2.5],
    [0.18, 8.5],
    [0.1, 5.5],
    [0.25, 13.5],
    [0.35, 19.5],
    [0.4, 15.5],
    [0.22, 11.5],
]


def test_the_apples_lie_along_one_axis():
    apples = pca(APPLES)
    assert apples.mean == pytest.approx([0.2125, 10.875])
    assert apples.eigenvalues == pytest.approx([207.96, 0.0138], rel=3e-3)
    assert apples.axes[0] == pytest.approx([0.0203, 0.9998], abs=1e-4)
    line = pca(APPLES, 1)
    assert ((line.reconstruct(line.project(APPLES)) - APPLES) ** 2).sum() == pytest.approx(
        apples.eigenvalues[1]
    )


def test_fewer_rows_than_measurements_are_reconstructed_whole():
    rows = np.random.default_rng(0).normal(size=(5, 40))
    basis = pca(rows, 30)
    assert basis.axes @ basis.axes.T == pytest.approx(np.eye(4))
    assert basis.reconstruct(basis.project(rows)) == pytest.approx(rows)


@pytest.mark.parametrize("method", ["discriminant", "eigenfaces"])
def test_one_photograph_each_in_mixed_sizes_is_a_gallery(run, method):
    rng = np.random.default_rng(0)
    faces = portraits(range(12), 1, rng)
    write_folder(
        "gallery",
        {f"p{k}/a": x.repeat(1 + k % 2, 0).repeat(1 + k % 2, 1) for k, x in enumerate(faces)},
    )
    write_folder("asked", np.roll(faces, 1, axis=2))
    run("faces", "enroll", "gallery", "-o", "model.npz", "--method", method)
    matches = run("faces", "identify", "asked", "--model", "model.npz", "--json")["images"]
    assert [match["person"] for match in matches] == [f"p{k}" for k in range(12)]
    assert all(match["distance"] == min(d for _, d in match["candidates"]) for match in matches)


def test_the_demo_refuses_its_strangers(run):
    assert run("demo", "faces", "--json")["right"] >= 15


def test_the_face_is_found_in_the_frames_of_a_clip(tmp_path):
    scene = samples.astronaut()
    faces = [*portraits(range(10), 1, np.random.default_rng(0)), scene[70:170, 175:275]]
    first, second = (Image.fromarray(scene[k : 400 + k, 20:420]) for k in (0, 30))
    first.save(tmp_path / "clip.tif", save_all=True, append_images=[second])
    matches = identify(
        tmp_path / "clip.tif", enroll(faces, labels=[*"abcdefghij", "astronaut"])
    ).images
    assert [(m.name, m.nearest) for m in matches] == [
        (f"clip.tif#{k}", "astronaut") for k in (0, 1)
    ]


def test_a_gallery_without_subfolders_is_named(run):
    write_folder("flat", portraits(range(3), 1, np.random.default_rng(0)))
    assert "flat needs two people or more" in run(
        "faces", "enroll", "flat", "-o", "m.npz", status=2
    )


def test_real_faces_are_recognised(data):
    images, labels = large("faces_orl"), large("faces_orl", "labels")
    matches = identify(images[1::2], enroll(images[::2], labels=labels[::2])).images
    assert np.mean([int(match.nearest) for match in matches] == labels[1::2]) >= 0.96


def test_a_gallery_may_be_an_archive_and_a_face_may_be_turned_by_exif(tmp_path):
    faces = portraits(range(4), 3, np.random.default_rng(0))
    write_folder(tmp_path / "people", {f"p{k // 3}/{k}": face for k, face in enumerate(faces)})
    gallery = enroll(shutil.make_archive(tmp_path / "people", "zip", tmp_path, "people"))
    assert gallery.people == ("p0", "p1", "p2", "p3")
    (tag := Image.Exif())[ExifTags.Base.Orientation] = 6
    write_folder(tmp_path / "phone", [np.rot90(faces[7])], exif=tag)
    (match,) = identify(tmp_path / "phone", gallery).images
    assert (match.person, match.distance) == ("p2", pytest.approx(0, abs=1e-3))
