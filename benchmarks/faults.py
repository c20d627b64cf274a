"""How well the faults of real pipelines are undone, beside the ratio Δ and CleanVision."""

import contextlib
import io
import itertools
import tempfile
from collections import Counter

import numpy as np
from cleanvision import Imagelab
from PIL import Image

import ungarble
from benchmarks.common import drawn, header, row, run, stopwatch
from benchmarks.corpus import APPLIED, photographs
from tests.files import write_folder
from tests.planted import EXACT, STILL_A_PICTURE, cropped, same, scramble, tiles
from training.data import LABELLED_SETS, load
from training.tiny import few, scaled

NOISE_RATIO = 2  # Δ below this counts as a flag: scrambled images are near 1, clean ones above 3


def peers(images):
    """The shares of the images that Δ and CleanVision flag."""
    images = [(x >> 8).astype("u1") if x.itemsize > 1 else x for x in images]
    by_ratio = np.mean([ungarble.deviance_ratio(x) < NOISE_RATIO for x in images])
    quiet = io.StringIO()
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(quiet),
        contextlib.redirect_stderr(quiet),
    ):
        lab = Imagelab(str(write_folder(folder, images, compress_level=1)))
        lab.find_issues(n_jobs=1)
    return f"{by_ratio:.0%}", f"{lab.issues.filter(like='is_').any(axis=1).mean():.0%}"


def outcome(originals, damaged):
    """For each image whether it came back bit for bit, and whether its repair was called exact."""
    findings = ungarble.scan(damaged)
    right = np.array(list(map(same, ungarble.repair(damaged, findings), originals)))
    verdicts = np.array([*(group.repair for group in findings.groups), ""])
    return right, verdicts[findings.labels] == "exact"


def one_at_a_time(originals, damage):
    results = [outcome([x], [damage(x)]) for x in originals]
    right, exact = np.concatenate(results, axis=1)
    return f"{right.mean():.0%}", (exact & ~right).sum()


def flagged_by_peers():
    """What ungarble makes of single photographs is measured in `corpus`."""
    header("Fault", "Δ flags", "CleanVision flags")
    row("none", *peers(sample := photographs()[: scaled(40, 2)]))
    for name, (fit, damage) in few(EXACT.items()):
        row(name, *peers([damage(fit(x)) for x in sample]))


def small_images():
    header("Fault", "Of 50 among 2,000", "Clean changed", "Alone", "Wrongly exact")
    total, struck_count = scaled((2050, 50), (20, 2))
    for name, (fit, damage) in few(EXACT.items()):
        shares, changed, victims = [], 0, []
        for seed in few(range(3)):
            originals = [fit(x) for x in drawn(load("cifar10"), total, seed)]
            hit = drawn(np.arange(total) < struck_count, total, seed + 99)
            damaged = [damage(x) if struck else x for x, struck in zip(originals, hit, strict=True)]
            right, _ = outcome(originals, damaged)
            shares.append(right[hit].mean())
            changed += (~right[~hit]).sum()
            victims += list(itertools.compress(originals, hit))
        row(name, f"{np.mean(shares):.1%}", changed, *one_at_a_time(victims[:20], damage))


def mixtures():
    header("Case", "Result")
    names = [
        "planar as interleaved",
        "Fortran order",
        "patches",
        "fields swapped",
        "fftshift",
        "sign bit",
    ]
    for seed in few(range(3)):
        damaged = drawn(load("cifar10"), scaled(3000, 30), seed)
        for k, name in enumerate(names):
            damaged[k::30] = [EXACT[name][1](x) for x in damaged[k::30]]
        for k in (6, 7):
            damaged[k::30] = scramble(damaged[k::30], (seed, k))
        groups = ungarble.scan(damaged).groups
        right = sum(Counter(group.indices % 30).most_common(1)[0][1] for group in groups)
        row("Six faults and two permutations", f"{len(groups)} groups, {right / 800:.1%} right")
    sample = [cropped(x, 8) for x in photographs()[: scaled(100, 2)]]
    for grid, count in few(itertools.product((4, 8), (5, 1))):
        sets = [sample[start : start + count] for start in few(range(0, 100, 5))]
        results = [
            outcome(s, [tiles(x, grid, grid, seed) for x in s]) for seed, s in enumerate(sets)
        ]
        solved = sum(right.all() for right, _ in results)
        false = sum((exact & ~right).any() for right, exact in results)
        row(
            f"{grid}x{grid} tiles, {count} photographs",
            f"{solved}/20 exact, {false} wrongly called so",
        )
    large_one = np.asarray(
        Image.fromarray(sample[0]).resize(scaled((1920, 1080), (192, 104)), Image.BICUBIC)
    )
    for name in few(["planar as interleaved", "patches", "header offset"]):
        with stopwatch() as seconds:
            findings = ungarble.scan([EXACT[name][1](large_one)])
        row(f"1920x1080, {name}", f"{findings.groups[0].repair} in {seconds():.1f} s")


def comparisons():
    header("Fault", "Images of 2,000", "Subfolder repaired", "Run repaired", "Clean changed")
    total, start, counts = scaled((2000, 600, (200, 50)), (40, 10, [10]))
    for (name, damage), count in itertools.product(few(STILL_A_PICTURE.items()), counts):
        shares, changed = [], 0
        for seed, in_folders in itertools.product(few(range(3)), (True, False)):
            originals = drawn(load("cifar10"), total, seed)
            damaged, part = originals.copy(), np.s_[start : start + count]
            damaged[part] = damage(originals[part])
            with tempfile.TemporaryDirectory() as folder:
                if in_folders:
                    write_folder(folder, {f"{i // count}/{i}": x for i, x in enumerate(damaged)})
                repaired = np.array(ungarble.repair(folder if in_folders else damaged))
            right = (repaired == originals).all(axis=(1, 2, 3))
            shares.append(right[part].mean())
            changed += (~np.delete(right, part)).sum()
        row(name, count, f"{np.mean(shares[::2]):.0%}", f"{np.mean(shares[1::2]):.0%}", changed)


def class_folders():
    """A class differs from the rest of its set, and must not be taken for a fault."""
    header("Clean images, as an array and in class folders", "Changed", "Flagged")
    for name in few(LABELLED_SETS):
        with tempfile.TemporaryDirectory() as folder:
            labelled = enumerate(zip(load(name), load(name, "labels"), strict=True))
            write_folder(folder, {f"{label}/{i}": x for i, (x, label) in labelled})
            groups = [g for source in (load(name), folder) for g in ungarble.scan(source).groups]
        changed = sum(group.count for group in groups if group.repair in APPLIED)
        row(name, changed, sum(group.count for group in groups))


if __name__ == "__main__":
    run(flagged_by_peers, small_images, mixtures, comparisons, class_folders)
