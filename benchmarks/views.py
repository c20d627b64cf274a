"""Is each family of faults repaired as well in a view as in the plain picture?

Every fault is planted in single photographs, which are held in each form while it strikes. A cell
is the share of them that a default repair restores.
"""

import io
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import ungarble
from benchmarks.common import header, row, run
from benchmarks.corpus import APPLIED, some_photographs
from tests.figures import imshow
from tests.planted import EXACT, PARTIAL, keep, padded, symmetries
from tests.tensors import pan, resized
from tests.videos import write_video
from tests.views import REGIONS, VIEWS, divide, find_agreement, flip
from training.tiny import few, scaled

PHOTOGRAPHS = 10  # for each fault
SHOTS = 8  # likewise
SHOT_FAULTS = {
    name: EXACT[name][1]
    for name in ("planar as interleaved", "interleaved as planar", "roll", "patches", "interlaced")
} | {"padding of four pixels": partial(padded, extra=12), "padding of two bytes": padded}
RESTORED = 0.9  # share of the samples, for a fault that destroys some


def list_faults():
    """Yield each fault's name, how to fit a picture to it, the damage, and the best repair."""
    for name, (fit, damage) in EXACT.items():
        yield name, fit, damage, keep
    for name, (damage, best) in PARTIAL.items():
        if name != "float-bytes":  # seven eighths of the picture are gone
            yield name, keep, damage, best


def plant(view, x, fit, damage, best):
    """Return the damaged picture and its best repair, or None if the view does not apply."""
    if view in REGIONS:
        x = fit(x)
        if (damage(x).shape, damage(x).dtype) != (x.shape, x.dtype):
            return None  # a region keeps its shape and type
        return REGIONS[view](damage, x)[1], REGIONS[view](best, x)[1]
    present, store = VIEWS[view]
    x = fit(present(x))
    if x.dtype != np.uint8 and store(x).dtype.kind == "f":
        return None  # only bytes are scaled
    return store(damage(x)), store(best(x))


def repair_one(damaged, best, needed):
    """Return whether a picture was restored, and whether a wrong repair was applied."""
    findings = ungarble.scan(images := [np.ascontiguousarray(damaged)])
    (repaired,) = ungarble.repair(images, findings)
    verdict = findings.groups[0].repair if findings.groups else ""
    options = symmetries(repaired[None]) if verdict == "up-to-symmetry" else [repaired[None]]
    agreement = max(find_agreement(each[0], best) for each in options)
    return (
        agreement >= needed,
        verdict in APPLIED and agreement < RESTORED,
        verdict == "exact" and agreement < 1,
    )


def matrix():
    totals = {view: [] for view in (*VIEWS, *REGIONS)}
    header("Fault", *totals)
    for salt, (name, *fault) in enumerate(few(list_faults())):
        cells, needed = [], RESTORED if name in PARTIAL else 1
        for view, own in totals.items():
            pairs = (plant(view, x, *fault) for x in some_photographs(salt, PHOTOGRAPHS))
            own += (outcomes := [repair_one(*pair, needed) for pair in pairs if pair])
            cells.append(f"{np.mean(outcomes, axis=0)[0]:.0%}" if outcomes else "")
        row(name, *cells)
    row("all", *(f"{np.mean(each, axis=0)[0]:.1%}" for each in totals.values()))
    for column, title in ((1, "wrong repairs applied"), (2, "wrongly `exact`")):
        row(title, *(f"{np.sum(each, axis=0)[column]} of {len(each)}" for each in totals.values()))


def film_shot(path, photograph, damage):
    """Write a pan whose 20 middle frames are damaged, in FFmpeg's default H.264."""
    frames = pan(photograph, 40, scaled((480, 640), (48, 64)), 3)
    frames[10:30] = [*map(damage, frames[10:30])]
    return write_video(path, frames, crf="23", preset="medium")


def shots():
    header("Fault", "Shots", "One whole group", "Repaired", "Partly repaired", "Clean changed")
    for salt, name in enumerate(few(SHOT_FAULTS)):
        counts, shot = Counter(), {*range(10, 30)}
        for photograph in some_photographs(salt, SHOTS):
            with tempfile.TemporaryDirectory() as folder:
                path = film_shot(Path(folder, "a.mp4"), photograph, SHOT_FAULTS[name])
                groups = ungarble.scan(path).groups
            changed = {k for group in groups if group.repair in APPLIED for k in group.indices}
            whole = int([{*group.indices} for group in groups] == [shot])
            counts.update(shots=1, whole=whole, repaired=int(changed >= shot))
            counts.update(partly=int(0 < len(changed & shot) < 20), clean=len(changed - shot))
        row(name, *(counts[key] for key in ("shots", "whole", "repaired", "partly", "clean")))


def read_one_short(x):
    """Read a picture's buffer with a width that is one pixel too small."""
    return x.ravel()[: x[:, 1:].size].reshape(x[:, 1:].shape)


def roll_and_swap(x):
    return np.roll(x[..., 1].astype("u2") * 16 + x[..., 0] % 16, 40, axis=1).byteswap()


def save_as_jpeg(x):
    Image.fromarray(x).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


RESHAPED = EXACT["planar as interleaved"][1]
# For each case: what the person got, and the fault that should be named.
CASES = {
    "a width one short, bottom-up": (lambda x: flip(read_one_short(flip(x))), "width"),
    "an overflow, then divided by 255": (lambda x: divide(PARTIAL["overflow"][0](x)), "overflow"),
    "[-1, 1] as bytes, then divided by 255": (
        lambda x: divide(PARTIAL["normalisation"][0](x)),
        "normalisation",
    ),
    "a reshape at 889x929, in `imshow`": (
        lambda x: imshow(RESHAPED(resized(x, 889, 929))),
        "layout+figure",
    ),
    "a reshape in a JPEG of 2 megapixels": (
        lambda x: save_as_jpeg(RESHAPED(resized(x, *scaled((1200, 1600), (120, 160))))),
        "layout",
    ),
    "2-D `uint16`, rolled and byte-swapped": (roll_and_swap, "byte-order+roll"),
    "`x ^ 0x5A`": (lambda x: x ^ 0x5A, "bits"),
}


def scan_one(got):
    """Scan an array, or the bytes of a JPEG file."""
    if not isinstance(got, bytes):
        return ungarble.scan([np.ascontiguousarray(got)])
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "a.jpg")).write_bytes(got)
        return ungarble.scan(path)


def other_forms():
    header("Case", "Images", "Rightly named", "Applied under another name", "Answers")
    for salt, (name, (damage, fault)) in enumerate(few(CASES.items())):
        answers = Counter()
        for photograph in some_photographs(salt, PHOTOGRAPHS):
            groups = scan_one(damage(photograph)).groups
            answers[(groups[0].fault, groups[0].repair) if groups else ("nothing", "none")] += 1
        named = sum(count for (found, _), count in answers.items() if found == fault)
        wrong = sum(n for (found, how), n in answers.items() if found != fault and how in APPLIED)
        listed = ", ".join(f"{n} {found} ({how})" for (found, how), n in answers.most_common())
        row(name, answers.total(), named, wrong, listed)


if __name__ == "__main__":
    run(matrix, shots, other_forms)
