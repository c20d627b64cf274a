import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy import ndimage
from skimage import data as samples

from tests.files import write_folder
from tests.real import cifar, large
from tests.recognition.snapshots import askew, paste
from tests.videos import write_video
from ungarble import InputError
from ungarble.demo.examples import portraits
from ungarble.recognition import enroll, identify, load_gallery

# The finder never saw these faces: it learnt from the other four in five.
UNSEEN = range(0, 100, 5)
NAMES = list("abcdefgh")


@pytest.fixture(scope="module")
def gallery():
    return enroll(portraits(UNSEEN[:8], 3, np.random.default_rng(0)), labels=np.repeat(NAMES, 3))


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
    # Eigenfaces cannot tell a shifted copy from another person in the same light.
    key = "person" if method == "discriminant" else "nearest"
    assert [match[key] for match in matches] == [f"p{k}" for k in range(12)]
    assert [m.person for m in identify(faces, "model.npz").images] == [f"p{k}" for k in range(12)]
    assert all(match["distance"] == min(d for _, d in match["candidates"]) for match in matches)


def test_the_frames_of_a_video_are_pictures(gallery, tmp_path, monkeypatch):
    faces = portraits(UNSEEN[:3], 1, np.random.default_rng(0))
    frames = [np.asarray(Image.fromarray(x).convert("RGB").resize((96, 96))) for x in faces]
    path = write_video(tmp_path / "a.mp4", np.repeat(frames, 2, axis=0))
    monkeypatch.setattr("ungarble.recognition.matching.MOST_FRAMES", 3)
    matches = identify(path, gallery)
    assert [(each.name, each.nearest) for each in matches.images] == [
        *(("a.mp4#0", "a"), ("a.mp4#2", "b"), ("a.mp4#4", "c"))
    ]
    assert "one frame in 2" in matches.skipped[0].reason


@pytest.mark.slow
def test_the_demo_refuses_its_strangers(run):
    assert run("demo", "faces", "--json")["right"] == 17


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


def test_real_faces_are_named_when_askew_and_strangers_are_not(data):
    images, labels = (
        large("faces_orl", key).reshape(40, 10, -1)[1::2] for key in ("images", "labels")
    )
    images, rng = images.reshape(20, 10, 112, 92), np.random.default_rng(0)
    gallery = enroll(np.concatenate(images[:8, :3]), labels=labels[:8, :3].ravel())
    own = identify([askew(face, rng) for face in np.concatenate(images[:8, 3:])], gallery).images
    named = [
        m.person == str(k) for m, k in zip(own, labels[:8, 3:].ravel(), strict=True) if m.person
    ]
    assert all(named)
    assert len(named) >= 0.75 * len(own)
    strangers = identify(np.concatenate(images[8:, :4]), gallery).images
    assert sum(match.person is not None for match in strangers) <= 2


def test_one_person_in_another_light_does_not_draw_the_strangers_in_that_light(data):
    orl, yale, whose = large("faces_orl"), large("faces_yale"), large("faces_yale", "labels")
    faces = [*orl.reshape(40, 10, 112, 92)[:7, :3].reshape(-1, 112, 92), *yale[[0, 4, 7]]]
    strangers = identify(yale[whose > 0][::50], enroll(faces, labels=np.repeat(NAMES, 3))).images
    assert sum(match.person is not None for match in strangers) <= 2


def test_a_person_enrolled_out_of_focus_does_not_draw_the_blurred_strangers(data):
    faces = large("faces_orl").reshape(40, 10, 112, 92)[1::2]
    blurred = ndimage.gaussian_filter(faces[:, :3], (0, 0, 4, 4))
    gallery = enroll([*blurred[3], *np.concatenate(faces[4:11, :3])], labels=np.repeat(NAMES, 3))
    strangers = identify(np.concatenate(blurred[11:]), gallery).images
    assert sum(match.person is not None for match in strangers) <= 2


@pytest.mark.parametrize("method", ["discriminant", "eigenfaces"])
@pytest.mark.slow
def test_an_untried_gallery_gives_no_wrong_name_in_hard_light(data, method):
    faces, labels = large("faces_yale")[::3], large("faces_yale", "labels")[::3]
    faces, labels, rng = faces[labels < 12], labels[labels < 12], np.random.default_rng(0)
    for _ in range(3):
        rows = [rng.choice(np.flatnonzero(labels == k)) for k in np.unique(labels)[:8]]
        matches = identify(faces, enroll(faces[rows], labels=labels[rows], method=method)).images
        named = [(m.person, str(labels[int(m.name)])) for m in matches if m.person]
        assert len(named) >= 6
        assert all(said == true for said, true in named)


@pytest.mark.parametrize("extra", [0, 2])
def test_a_gallery_with_one_picture_of_most_people_is_unsure_of_all_but_close_matches(extra):
    rng = np.random.default_rng(0)
    faces = [*portraits(UNSEEN[:6], 1, rng), *portraits(UNSEEN[:1], 2, rng)[:extra]]
    gallery = enroll(faces, labels=[*"abcdef", *"a" * extra])
    assert gallery.recognised is None
    assert [m.person for m in identify(faces[:6], gallery).images] == [*"abcdef"]
    strangers = identify(portraits(UNSEEN[6:], 1, rng), gallery).images
    assert {m.outcome for m in strangers if m.box} == {"unsure"}


def test_copies_of_a_picture_do_not_pass_for_a_trial():
    a, b = portraits(UNSEEN[:2], 1, np.random.default_rng(0))
    gallery = enroll([a, a, b, b], labels=list("aabb"))
    assert (gallery.recognised, "is untried" in gallery.warning) == (None, True)
    assert [each.reason for each in gallery.skipped] == ["it is a copy of 0", "it is a copy of 2"]


def test_what_is_no_face_gets_no_name(gallery):
    rng = np.random.default_rng(0)
    things = [samples.rocket(), samples.brick()[:200, :200], samples.text(), samples.horse()]
    things += [np.full((50, 50), level, np.uint8) for level in (0, 128, 255)]
    things += [
        rng.integers(256, size=size, dtype=np.uint8) for size in ((50, 50), (1, 1), (3, 900))
    ]
    things += [np.zeros((60, 60), np.float32), *cifar()[:60]]
    matches = identify(things, gallery).images
    assert [(m.outcome, m.box, m.person) for m in matches] == [("no face", None, None)] * len(
        things
    )


def test_every_face_of_a_photograph_is_reported_with_its_box(gallery, run):
    scene = Image.fromarray(samples.coffee()).convert("L")
    faces = portraits([*UNSEEN[:2], UNSEEN[8]], 1, np.random.default_rng(1))
    places = [((110, 120), 130, 20), ((320, 300), 90, -25), ((500, 90), 60, 0)]
    for face, place in zip(faces, places, strict=True):
        paste(scene, np.pad(face, 5, mode="edge"), *place)
    scene.save("party.jpg")
    gallery.save("model.npz")
    asking = ("faces", "identify", "party.jpg", "--model", "model.npz")
    matches = run(*asking, "--json", "--report", "page.html")["images"]
    assert [(m["outcome"], m["person"]) for m in matches] == [
        ("named", "a"),
        ("named", "b"),
        ("stranger", None),
    ]
    for match, (centre, width, _) in zip(matches, places, strict=True):
        corner, sides = np.reshape(match["box"], (2, 2))
        assert corner + sides / 2 == pytest.approx(centre, abs=0.15 * width)
        assert sides == pytest.approx([0.8 * width] * 2, rel=0.25)
    assert "Image party.jpg, face 2 of 3 matches b" in Path("page.html").read_text("utf-8")


@pytest.mark.parametrize("stored", [lambda x: x.astype(np.uint16) * 16, lambda x: x / 127.5 - 1])
def test_the_type_of_the_samples_does_not_matter(gallery, stored):
    faces = portraits(UNSEEN[:3], 1, np.random.default_rng(2))
    assert [match.person for match in identify(list(stored(faces)), gallery).images] == NAMES[:3]


def test_a_gallery_that_cannot_tell_its_people_apart_says_so_and_names_no_one(run):
    faces = portraits(range(50), 1, np.random.default_rng(0))
    write_folder("mixed", {f"p{k // 3}/{k}": face for k, face in enumerate(faces[:18])})
    assert "cannot tell its own people apart" in run("faces", "enroll", "mixed", "-o", "model.npz")
    matches = identify(faces[18:], "model.npz")
    assert {match.outcome for match in matches.images if match.box} == {"unsure"}
    assert matches.as_json()["warning"] == load_gallery("model.npz").warning


def test_one_person_under_two_names_gets_neither():
    rng, names = np.random.default_rng(0), np.repeat([*NAMES[:6], "twin"], 3)
    gallery = enroll(portraits([*UNSEEN[:6], UNSEEN[0]], 3, rng), labels=names)
    assert gallery.confused == ("a", "twin")
    assert "a, twin" in gallery.warning
    matches = identify(portraits(UNSEEN[:2], 1, rng), gallery).images
    assert [(m.outcome, m.person) for m in matches] == [("unsure", None), ("named", "b")]


def test_a_picture_without_one_face_in_front_is_not_enrolled():
    a, b, c = portraits(UNSEEN[:3], 1, np.random.default_rng(0))
    behind = np.hstack([b.repeat(2, 0).repeat(2, 1), np.pad(c, ((25, 25), (10, 10)), mode="edge")])
    gallery = enroll([a, behind, np.hstack([b, c]), cifar()[0]], labels=list("abcd"))
    assert gallery.people == ("a", "b")
    assert [each.reason for each in gallery.skipped] == [
        "it shows 2 faces: crop it to that of c",
        "no face was found",
    ]
    assert identify([b], gallery).images[0].person == "b"
    with pytest.raises(InputError, match="gave 0: 3: no face was found"):
        enroll(cifar()[:4], labels=list("aabb"))


def test_a_gallery_may_be_an_archive_and_a_face_may_be_turned_by_exif(tmp_path):
    faces = portraits(range(4), 3, np.random.default_rng(0))
    write_folder(tmp_path / "people", {f"p{k // 3}/{k}": face for k, face in enumerate(faces)})
    gallery = enroll(shutil.make_archive(tmp_path / "people", "zip", tmp_path, "people"))
    assert gallery.people == ("p0", "p1", "p2", "p3")
    (tag := Image.Exif())[ExifTags.Base.Orientation] = 6
    write_folder(tmp_path / "phone", [np.rot90(faces[7])], exif=tag)
    (match,) = identify(tmp_path / "phone", gallery).images
    assert (match.person, match.distance) == ("p2", pytest.approx(0, abs=1e-3))
