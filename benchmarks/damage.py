"""Is a garbled picture ever called clean, and is the damage found in the right place?

The kinds of damage are those of `tests/unseen.py`, on which no model was trained or tuned.
"""

import io
import sys
from collections import Counter
from contextlib import nullcontext
from functools import cache
from unittest.mock import patch

import numpy as np
from PIL import Image

import ungarble
from benchmarks.common import drawn, header, row, run
from benchmarks.corpus import APPLIED, photographs, some_photographs
from tests import augmented, unseen
from tests.planted import SMALL_FAMILIES, cut_jpeg, deepen, same
from training.data import files, locate
from training.parallel import on_all_cores
from training.tiny import few, scaled
from ungarble.diagnosis.steps.discover import queries
from ungarble.transforms import InView, Region

PICTURES = 20  # for each kind
PAGES = ("python-skimage-doc", "grass-doc", "manga")
LONGEST = 480  # pixels, to which a page is cropped
RIGHT_OVERLAP = 0.5  # of the union of the true and the reported rectangle
AUGMENTED = 256  # pictures for each recipe
WILD = ("cat_map", "cut_off", "grafted_header", "jigsaw", "two_starts", "damaged")


def scan_alone(image):
    """Return an image's group, if it gets one. The search can only add to what is reported."""
    without_search = patch.object(queries, "explain", return_value=None)
    with without_search if "--no-search" in sys.argv else nullcontext():
        return next(iter(ungarble.scan([np.ascontiguousarray(image)]).groups), None)


@cache
def pages():
    """List screenshots, figures and pages of comics that are not mostly blank."""
    found = []
    for path in (path for name in PAGES for path in drawn(np.array(files(name)), 150, 0)):
        with Image.open(path) as file:
            page = Image.new("RGBA", file.size, "white")
            page.alpha_composite(file.convert("RGBA"))
        x = np.asarray(page)[:LONGEST, :LONGEST, :3]
        if min(x.shape[:2]) >= scaled(200, 32) and (x != x[0, 0]).any(axis=2).mean() > 0.15:
            found.append(x)
    return drawn(np.array([*found, None], object)[:-1], len(found), 1)


def tabulate(titles, judge):
    """Print, for each kind of damage, the shares of its pictures that `judge` counts."""
    kinds, count = few(unseen.KINDS), scaled(PICTURES, 1)
    cases = [(kind, k * count + n) for k, kind in enumerate(kinds) for n in range(count)]
    results = np.array(list(on_all_cores(lambda k: judge(*cases[k]), range(len(cases)))))
    header("Kind", *titles)
    for kind, own in zip(kinds, np.split(results, len(kinds)), strict=True):
        row(kind.__name__.replace("_", " "), *(f"{x:.0%}" for x in own.mean(axis=0)))
    row(f"all {len(results)}", *(f"{x:.1%}" for x in results.mean(axis=0)))


def share_as_jpeg(x):
    """Shrink a picture a little and compress it, as an upload does."""
    picture = Image.fromarray(x).resize([side * 3 // 4 for side in x.shape[1::-1]])
    picture.save(file := io.BytesIO(), "JPEG", quality=75)
    return np.asarray(Image.open(file))


def judge_whole(pool, kind, number):
    damaged = kind(pool[number % len(pool)], np.random.default_rng(number))
    group = scan_alone(damaged)
    applied = group is not None and group.repair in APPLIED
    return group is not None, applied, scan_alone(share_as_jpeg(damaged)) is not None


WHOLE_TITLES = ("Reported", "A repair applied", "Reported after resizing and JPEG")


def in_photographs():
    pool = photographs()
    tabulate(WHOLE_TITLES, lambda *case: judge_whole(pool, *case))


def in_pages():
    pool = pages()
    tabulate(WHOLE_TITLES, lambda *case: judge_whole(pool, *case))


def find_region(group, size):
    """Return the rectangle that a group names, by its map or by the view of its repair."""
    if len(group.damage):
        return group.damage["region"][0]
    if isinstance(group.transform, InView) and isinstance(view := group.transform.view, Region):
        return np.transpose([view.rows, view.columns]).ravel()
    return np.array([0, 0, *size])


def measure_overlap(one, other):
    common = (np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2])).clip(0).prod()
    return common / (sum((box[2:] - box[:2]).prod() for box in (one, other)) - common)


def judge_tenth(kind, number):
    """Garble a band or a rectangle that is a tenth of a photograph."""
    x, rng = photographs()[number % len(photographs())].copy(), np.random.default_rng(number)
    tall = 0.1 if number % 3 == 0 else rng.uniform(0.25, 0.4)
    sides = np.multiply(x.shape[:2], (tall, 0.1 / tall)).round().astype(int)
    corner = rng.integers(x.shape[:2] - sides + 1)
    part = tuple(map(slice, corner, corner + sides))
    x[part] = kind(x[part].copy(), rng)
    if not (group := scan_alone(x)):
        return False, False
    overlap = measure_overlap(find_region(group, x.shape[:2]), np.r_[corner, corner + sides])
    return True, overlap >= RIGHT_OVERLAP


def in_a_tenth():
    photographs()
    tabulate(("Reported", "With the region right"), judge_tenth)


def wild():
    """Files that other people found or made garbled."""
    header("File", "Finding")
    for path in files("wild"):
        name = path.relative_to(locate("wild")).as_posix()
        if path.suffix in (".png", ".jpg") and any(word in name for word in WILD):
            findings = ungarble.scan(path)
            said = [f"{group.fault} ({group.repair})" for group in findings.groups]
            row(name, ", ".join(said + [each.reason for each in findings.unread]) or "CLEAN")


def augmentations():
    """Each recipe's pictures are scanned as one set, and the first few each alone."""
    header("Recipe", "Pictures", "Flagged", "Changed", "Flagged of 20 that are scanned alone")
    rng, totals, pool = np.random.default_rng(0), np.zeros(4, int), photographs()
    for make in few(augmented.RECIPES):
        draws = np.transpose([rng.permutation(len(pool)) for _ in range(4)])
        images = [make([pool[k] for k in some], rng) for some in draws[: scaled(AUGMENTED, 4)]]
        groups = ungarble.scan(images).groups
        changed = sum(group.count for group in groups if group.repair in APPLIED)
        alone = sum(scan_alone(x) is not None for x in images[:20])
        totals += (counts := (len(images), sum(group.count for group in groups), changed, alone))
        row(make.__name__.replace("_", " "), *counts)
    row("all", *totals)


def judge_family(family, fit, damage, x):
    """Repair one photograph. Packed values are only ever suspected, so their repair is accepted."""
    findings = ungarble.scan(images := [np.ascontiguousarray(damage(original := fit(x)))])
    accepted = [group.name for group in findings.groups if group.fault == family == "packed-values"]
    (repaired,) = ungarble.repair(images, findings, accept=accepted)
    restored = same(repaired.squeeze(), original)
    verdict = findings.groups[0].repair if findings.groups else ""
    return (
        restored,
        bool(verdict),
        verdict in APPLIED and not restored,
        verdict == "exact" and not restored,
    )


def small_families():
    header("Fault", "Photographs", "Bit-exact", "Reported", "Wrongly applied", "Wrongly `exact`")
    for salt, (family, faults) in enumerate(few(SMALL_FAMILIES.items())):
        for name, fault in few(faults.items()):
            pool = some_photographs(salt, 20)
            judged = on_all_cores(lambda x, a=(family, *fault): judge_family(*a, x), pool)
            restored, reported, *wrong = np.sum(list(judged), axis=0)
            row(name, len(pool), *(f"{n / len(pool):.0%}" for n in (restored, reported)), *wrong)


LOSSES = {
    "11 bits cut to their low byte": lambda x: deepen(x, 11).astype("u1"),
    "bit 4 stuck at 1": lambda x: x | 16,
    "half of a JPEG": lambda x: cut_jpeg(x, 0.5),
    "a buffer that ends in zeros": lambda x: np.where(
        np.arange(x.size) < 0.6037 * x.size, x.ravel(), 0
    ).reshape(x.shape),
    "a tear in a pan": lambda x: np.vstack([x[: len(x) // 2, 16:], x[len(x) // 2 :, :-16]]),
}


def losses():
    """Faults that destroy samples, and so can at best be named."""
    header("Fault", "Answers")
    for salt, (name, damage) in enumerate(few(LOSSES.items())):
        groups = (scan_alone(damage(x)) for x in some_photographs(salt, 20))
        answers = Counter(
            f"{group.fault} ({group.repair})" if group else "clean" for group in groups
        )
        row(name, ", ".join(f"{count} {answer}" for answer, count in answers.most_common()))


if __name__ == "__main__":
    run(
        in_photographs,
        in_pages,
        in_a_tenth,
        wild,
        augmentations,
        small_families,
        losses,
        **{"no-search": "skip the search for a repair of single pictures, which is slow"},
    )
