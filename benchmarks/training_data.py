"""Faults of tensors, volumes, figures and video, on photographs that played no part in training."""

import itertools
import os
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.segmentation import felzenszwalb

import ungarble
from benchmarks.common import header, row, run
from benchmarks.corpus import APPLIED, ROLES, photographs
from tests import figures, tensors
from tests.planted import EXACT, same
from training.tiny import few, scaled
from ungarble.transforms import Patches, Roll

DRAWS = int(os.environ.get("UNGARBLE_DRAWS", 30))
SEED = int("test" in ROLES)
VOLUMES = [
    ("anatomical.nii", "example4d.nii.gz", "example4d+orig.HEAD", "small.mnc"),
    ("functional.nii", "phantom_EPI_asc_CLEAR_2_1.PAR", "minc2_4d.mnc", "scaled+tlrc.HEAD",
     "reoriented_anat_moved.nii", "example_nifti2.nii.gz"),
][SEED]  # fmt: skip


def _outcome(true, got):
    got = np.ascontiguousarray(got)
    findings = ungarble.scan(got)
    repaired = ungarble.repair(got, findings)
    alike = getattr(repaired, "shape", None) == true.shape
    restored = alike and bool(same(repaired, np.ascontiguousarray(true)))
    wrong = [
        group.repair == "exact" and not _all_right(findings, group, repaired, true)
        for group in findings.groups
    ]
    clean = ungarble.scan(np.ascontiguousarray(true)).groups
    return Counter(
        arrays=1,
        items_restored=float((repaired == true).reshape(len(true), -1).all(axis=1).mean())
        if alike
        else 0,
        restored=restored,
        exact=restored and all(group.repair == "exact" for group in findings.groups),
        reported=bool(findings.groups),
        wrongly_exact=any(wrong),
        clean_changed=any(group.repair in APPLIED for group in clean),
        clean_reported=bool(clean),
    )


def _all_right(findings, group, repaired, true):
    (form,) = findings.forms.values()
    if getattr(repaired, "shape", None) != true.shape:
        return False
    return np.array_equal(*(form.to_rows(each)[group.indices] for each in (repaired, true)))


def _table(cases):
    shares, counts = (
        ("restored", "items_restored", "exact", "reported"),
        ("wrongly_exact", "clean_changed", "clean_reported"),
    )
    header("Fault", "Arrays", *(key.replace("_", " ").capitalize() for key in (*shares, *counts)))
    for name, pairs in cases.items():
        total = sum((_outcome(*pair) for pair in few(pairs)), Counter())
        cells = (f"{total[key] / total['arrays']:.0%}" for key in shares)
        row(name, total["arrays"], *cells, *(total[key] for key in counts))


def tensor_code():
    """Each array is scanned alone, as it should be and as the person got it."""
    rng = np.random.default_rng(SEED)
    cases = few(tensors.CASES.items(), 2)
    _table({name: [make(photographs(), rng) for _ in few(range(DRAWS))] for name, make in cases})


def real_volumes():
    """Each as it is stored and with its axes reversed; a series also by its first volume."""
    rng, found = np.random.default_rng(SEED), tensors.volumes(VOLUMES)
    series = [each for each in found if each.ndim == 4]
    every = [way for each in (*found, *(x[..., 0] for x in series)) for way in (each, each.T)]
    _table(
        {
            "a volume in Fortran order": (tensors.in_fortran_order(x, rng) for x in every * 2),
            "slices and time exchanged": map(tensors.slices_and_time, series),
        }
    )


def medical_samples():
    """Every file of pydicom and nibabel that is named as DICOM or NIfTI, each alone."""
    import nibabel
    import pydicom

    warnings.filterwarnings("ignore", module="pydicom")
    header("Samples of", "Files", "Read", "Refused", "Reported", "Changed")
    for package in (pydicom, nibabel):
        root, total = Path(package.__file__).parent, Counter()
        for path in few(sorted([*root.rglob("*.dcm"), *root.rglob("*.nii*")])):
            try:
                findings = ungarble.scan(path)
            except ungarble.InputError:
                total.update(files=1, refused=1)
                continue
            changed = any(group.repair in APPLIED for group in findings.groups)
            total.update(files=1, reported=bool(findings.groups), changed=changed)
            total["refused" if findings.unread and not findings.examined else "read"] += 1
        row(
            package.__name__,
            *(+total[key] for key in ("files", "read", "refused", "reported", "changed")),
        )


def annotated():
    """Sets of 12 photographs that were rolled or cut into patches, with masks that were made by
    segmenting them, and then smoothed or reduced to their boxes."""
    header("Masks", "Images", "Repaired, in line", "Left as they were", "Out of line")
    rng = np.random.default_rng(SEED)
    faults = [Roll(0, 37), Roll(29, 0), Roll(20, 70), Patches(16, "hwpqc", "whpqc")]
    for kind in ("fine", "smoothed", "boxes"):
        total = Counter()
        for fault, drawn_on_damage in few(itertools.product(faults, (False, True))):
            true = tensors.batch(photographs(), rng, scaled(12, 2), (128, 176))
            masks = np.array([_mask(x, kind) for x in true])[..., None]
            given = fault.apply(masks) if drawn_on_damage else masks
            items = [{"image": x, "mask": m} for x, m in zip(fault.apply(true), given, strict=True)]
            for old, new, x, mask in zip(items, ungarble.repair(items), true, masks, strict=True):
                kept = all(same(old[key], new[key]) for key in old)
                right = same(new["image"], x) and same(new["mask"], mask)
                total["left" if kept else "right" if right else "wrong"] += 1
        row(kind, total.total(), total["right"], total["left"], total["wrong"])


def _mask(picture, kind):
    regions = felzenszwalb(picture, 400, 1, 900)
    mask = regions == regions[len(picture) // 2, picture.shape[1] // 2]
    if kind == "boxes":
        mask[ndimage.find_objects(mask.astype(int))[0]] = True
    return (ndimage.gaussian_filter(mask * 1.0, 4 * (kind == "smoothed")) > 0.5).astype("u1")


def imshow():
    """Photographs of 32 to 320 pixels a side, a quarter of them grey. Each figure is alone."""
    rng = np.random.default_rng(SEED)

    def drawn():
        x, side = photographs()[rng.integers(len(photographs()))], rng.choice([32, 64, 128, 224, 0])
        return tensors.resized(x, side, int(side * rng.choice([1, 1.5]))) if side else x

    def groups(picture):
        return ungarble.scan([figures.imshow(picture)]).groups

    header("Figure of", "Figures", "Reported", "Fault named", "Changed")
    faults = {name: EXACT[name] for name in EXACT if name not in ("byte order", "signed type")}
    for name, (fit, damage) in few(faults.items()):
        pictures = [damage(fit(drawn())) for _ in few(range(DRAWS // 2))]
        kinds = [{g.fault for g in ungarble.scan([np.array(x)]).groups} for x in pictures]
        found = [*map(groups, pictures)]
        named = [
            any(g.fault.removesuffix("+figure") in own for g in each)
            for each, own in zip(found, kinds, strict=True)
        ]
        changed = sum(g.repair in APPLIED for each in found for g in each)
        row(
            name,
            len(found),
            f"{np.mean([*map(bool, found)]):.0%}",
            f"{np.mean(named):.0%}",
            changed,
        )
    found = [groups(drawn()[..., 1] if k % 4 == 0 else drawn()) for k in few(range(10 * DRAWS))]
    changed = sum(g.repair in APPLIED for each in found for g in each)
    row("clean", len(found), f"{np.mean([*map(bool, found)]):.1%}", "", changed)


def long_video():
    """Ten seconds of H.264 at 720p and 30 frames a second, whose packets are repeated."""
    import av
    import psutil

    from tests.videos import repeated, write_video

    header("Minutes", "Scan, s", "Decoding, s", "Ratio", "Examined", "Groups", "Memory, MB")
    with tempfile.TemporaryDirectory() as folder:
        frames, size = scaled((100, (720, 1280)), (2, (72, 128)))
        scenes = (tensors.pan(x, frames, size, 2) for x in photographs()[:3])
        short = write_video(Path(folder, "short.mp4"), (x for scene in scenes for x in scene))
        ungarble.scan(short)
        for minutes in scaled((6, 60), [1]):
            path = repeated(short, Path(folder, f"{minutes}.mp4"), 6 * minutes)
            started, findings = time.perf_counter(), ungarble.scan(path)
            scanned, memory = time.perf_counter(), psutil.Process().memory_info().rss >> 20
            with av.open(path) as file:
                file.streams.video[0].thread_type = "AUTO"
                assert sum(1 for _ in file.decode(video=0)) == len(findings.names)
            scan, decoding = scanned - started, time.perf_counter() - scanned
            times = (f"{scan:.1f}", f"{decoding:.1f}", f"{scan / decoding:.2f}")
            row(minutes, *times, findings.examined, len(findings.groups), memory)


if __name__ == "__main__":
    run(tensor_code, real_volumes, medical_samples, annotated, imshow, long_video)
