"""Every image is counted, and nothing that was not examined passes as clean."""

import errno
import os
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

import ungarble
from tests.datasets.containers import encoded, write_tar
from tests.datasets.images import saved, tiff
from tests.files import read_csv, snapshot, write_folder
from tests.real import cifar
from ungarble.datasets import codecs

IMAGES = cifar()[:8]
COUNTS = ("examined", "damaged", "suspected", "odd", "not_examined")


def counts(run, source, status):
    result = run("scan", source, "--json", status=status)
    return tuple(result[name] for name in COUNTS)


def test_truncated_files_are_not_called_clean(run):
    Path("in").mkdir()
    for k in range(5):
        Path(f"in/{k}.png").write_bytes(encoded(IMAGES[k])[: 10 + 10 * k])  # before any row
    printed = run("scan", "in", "-o", "found", status=1)
    assert printed.startswith("0 images examined, 5 not examined.")
    assert printed.count("cut short") == 1
    assert "no damage" not in (printed + Path("found/report.html").read_text("utf-8")).lower()


@pytest.mark.slow
def test_the_headline_counts_damage_and_oddities_apart(run):
    noise = np.random.default_rng(0).integers(256, size=(6, 32, 32, 3), dtype="u1")
    write_folder("in", [*cifar()[:20], *IMAGES ^ 0x80, *noise, IMAGES[0] * 0])
    headline = "34 images examined: 8 damaged, 0 suspected, 6 odd; 1 not examined."
    assert run("scan", "in", status=1).splitlines()[0] == headline
    assert run("scan", write_folder("clean", IMAGES)).startswith("8 images examined: no damage")


def test_frames_of_nan_fail_a_scan(run):
    np.save("in.npy", np.concatenate([IMAGES[:1], IMAGES[1:] * np.nan]))
    assert counts(run, "in.npy", 1) == (1, 0, 0, 0, 7)


@pytest.mark.slow
def test_an_image_with_holes_is_examined_and_repaired():
    depth = samples.camera()[:371:, 70:441].astype("f4") / 50 + 1
    depth[np.random.default_rng(0).random(depth.shape) < 0.01] = depth[40:90, 100:200] = np.nan
    findings = ungarble.scan(depth)
    assert (findings.tally, findings.forms[""].shape) == ((1, 0, 0, 0, 0), (371, 371, 1))
    images = cifar()[:20] / np.float32(255)
    images[:, 3:6, 9:14] = np.nan
    damaged = images.transpose(0, 3, 1, 2).reshape(images.shape)
    assert ungarble.repair(damaged).tobytes() == images.tobytes()


@pytest.mark.parametrize(("share", "examined"), [(0.03, 30), (0.3, 30), (0.9, 0)])
def test_scattered_holes_are_no_damage(share, examined):
    images = cifar()[:30].astype("f4") + 300
    images[np.random.default_rng(0).random(images.shape[:3]) < share] = np.nan
    assert ungarble.scan(images).tally == (examined, 0, 0, 0, 30 - examined)


@pytest.mark.parametrize(
    "name", ["clip.MP4", "scan.nii.gz", "a.jxl", "IM0001", "a.tfrecord-0-of-4", "a.pgm.gz"]
)
def test_a_file_of_pictures_that_is_not_read_fails_a_scan(run, name):
    write_folder("in", IMAGES[:1])
    Path("in/README").write_text("BM stands for nothing here.")
    assert counts(run, "in", 0) == (1, 0, 0, 0, 0)
    Path("in", name).write_bytes(bytes(128) + b"DICM")
    assert counts(run, "in", 1) == (1, 0, 0, 0, 1)


def test_an_image_without_a_suffix_is_examined(run):
    write_folder("in", IMAGES[:2], "", format="PNG")
    assert counts(run, "in", 0) == (2, 0, 0, 0, 0)


def test_an_archive_inside_an_archive_fails_a_scan(run):
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr("a.png", encoded(IMAGES[0]))
        archive.writestr("more.tar", b"")
        (link := zipfile.ZipInfo("link.png")).external_attr = 0o120777 << 16
        archive.writestr(link, "a.png")
    assert counts(run, "in.zip", 1) == (1, 0, 0, 0, 1)


def test_a_file_that_needs_a_missing_extra_fails_a_scan(run, monkeypatch):
    write_folder("in", IMAGES[:1])
    Path("in/more.h5").touch()
    for name in [name for name in sys.modules if ".containers.hdf5" in name]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "needs the tables extra" in run("scan", "in", status=1)


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"imagej": True, "truncate": True}])
def test_a_stack_that_is_cut_short_fails_a_scan(run, options):
    whole = tiff(IMAGES[..., 0], **options)
    Path("in.tif").write_bytes(whole[: len(whole) // 2])
    assert "cut short" in run("scan", "in.tif", status=1)


@pytest.mark.parametrize("share", [0.2, 0.4, 0.5, 0.8])
def test_a_clip_that_is_cut_short_fails_a_scan(run, share):
    first, *rest = map(Image.fromarray, IMAGES)
    whole = saved(first, "GIF", save_all=True, append_images=rest)
    Path("in.gif").write_bytes(whole[: int(share * len(whole))])
    assert counts(run, "in.gif", 1)[-1] == 1


def test_a_tar_that_ends_between_members_fails_a_scan(run):
    write_tar(Path("in.tar"), IMAGES)
    with tarfile.open("in.tar") as archive:
        os.truncate("in.tar", archive.getmembers()[6].offset)
    assert counts(run, "in.tar", 1) == (3, 0, 0, 0, 1)


def test_annotations_in_files_are_never_taken_for_images(run):
    rng = np.random.default_rng(0)
    write_folder("in", IMAGES[:1])
    np.save("in/keypoints.npy", rng.random((50, 17, 3)))
    tables = {"gtBoxes": rng.random((8, 16, 17, 3)), "features": rng.random((8, 16, 32))}
    np.savez("in/a.npz", x=IMAGES, labels=IMAGES[..., 0], flat=IMAGES.reshape(8, -1), **tables)
    result = run("apply", "flip", "in", "-o", "out", "--annotations", "stay", "--json")
    assert result["changed"] == 25  # with the masks and the flat images
    skipped = {each["name"] for each in result["skipped"]}
    assert skipped == {"keypoints.npy", "a.npz/gtBoxes", "a.npz/features"}


def test_pickled_images_fail_a_scan(run):
    np.savez("in.npz", train=IMAGES, images=np.array([IMAGES[0], None], object), notes=[{}])
    assert counts(run, "in.npz", 1) == (8, 0, 0, 0, 1)


def test_a_folder_with_containers_counts_its_pages_once(run, monkeypatch):
    Path("in").mkdir()
    Path("in/a.tif").write_bytes(tiff(IMAGES))
    np.save("in/b.npy", IMAGES)
    calls, count = [], codecs.count
    monkeypatch.setattr(codecs, "count", lambda data: calls.append(1) or count(data))
    assert (counts(run, "in", 0)[0], len(calls)) == (16, 1)


def refusing(function, name):
    """A stand-in for permissions, which do not bind the superuser."""

    def refuse(path, *more, **options):
        if f"in/{name}" in str(path):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return function(path, *more, **options)

    return refuse


def test_what_cannot_be_read_is_named_and_the_rest_is_done(run, monkeypatch):
    write_folder("in", {**dict(enumerate(IMAGES ^ 0x80)), "locked/a": IMAGES[0]})
    Path("in/locked.txt").touch()
    with monkeypatch.context() as patch:
        for module, name in ((os, "scandir"), (shutil, "copy2"), (Path, "open")):
            patch.setattr(module, name, refusing(getattr(module, name), "locked"))
        assert counts(run, "in", 1) == (8, 8, 0, 0, 1)
        result = run("repair", "in", "-o", "out", "--json", status=1)
    assert [each["name"] for each in result["missing"]] == ["locked", "locked.txt"]
    assert (result["changed"], len(snapshot("out"))) == (8, 8)
    assert read_csv("out.manifest.csv")[-1]["note"] == "not in the copy: Permission denied"


def test_a_link_to_the_parent_is_copied_as_a_link(run):
    write_folder("in", IMAGES[:2]), write_folder("beside", IMAGES)
    Path("in/up").symlink_to("..")
    Path("in/loop.txt").symlink_to("loop.txt")
    os.mkfifo("in/pipe.png")
    assert run("repair", "in", "-o", "out", "--json")["images"] == 2
    assert Path("out/up").readlink() == Path("..")
    Path("in/train").symlink_to("unmounted")
    assert counts(run, "in", 1) == (2, 0, 0, 0, 1)


def test_apply_goes_on_past_an_image_that_it_does_not_fit(run):
    write_folder("in", [IMAGES[0], IMAGES[1, ..., 0]])
    result = run("apply", "bgr", "in", "-o", "out", "--json")
    assert (result["changed"], [each["name"] for each in result["skipped"]]) == (1, ["1.png"])


def test_loaded_findings_know_their_source(run, monkeypatch):
    write_folder("in", IMAGES ^ 0x80)
    run("scan", "in", "-o", "found", status=1)
    monkeypatch.chdir("found")
    assert run(*ungarble.load_findings("../found").repair_command(), "--json")["changed"] == 8
