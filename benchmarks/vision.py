"""How well the backbone sees turns and false colours, when it keeps quiet, and what it costs."""

import itertools
import subprocess
import sys
import tempfile
from collections import Counter

import numpy as np

import ungarble
from benchmarks.common import drawn, header, row, run, stopwatch
from benchmarks.corpus import APPLIED, photographs
from tests.files import write_folder
from tests.looks import LOOKS, names, struck
from training.data import LABELLED_SETS, load
from training.tiny import few, scaled
from ungarble.diagnosis.evidence.vision.loading import open_vision
from ungarble.diagnosis.evidence.vision.observer import Observer
from ungarble.diagnosis.evidence.vision.states import PRIOR
from ungarble.diagnosis.evidence.vision.views import portrait

SEEN = ("turn", "channel-order", "negative", "rescaled", "chroma-swap", "bayer-phase", "exif")
DRAWS = 8  # sets for each fault


def list_seen(findings):
    return [group for group in findings.groups if group.fault.split("+")[0] in SEEN]


def outcome(name, source, hit):
    """Whether nine tenths of the `hit` images are in groups, and whether those name the fault."""
    groups = ungarble.scan(source, vision=True).groups
    shares = [np.isin(hit, group.indices).mean() for group in groups]
    right = [share for share, group in zip(shares, groups, strict=True) if names(name, group)]
    others = sum(
        (~np.isin(group.indices, hit)).sum() for group in groups if group.repair in APPLIED
    )
    reported, named = (int(sum(each) >= 0.9) for each in (shares, right))
    return Counter(cases=1, reported=reported, right=named, changed=int(others))


def _table(title, cases):
    header(title, "Cases", "Reported", "With the right fault", "Clean changed")
    results = {name: sum(itertools.starmap(outcome, own), Counter()) for name, own in cases}
    for name, each in (*results.items(), ("all", sum(results.values(), Counter()))):
        shares = (f"{each[key] / each['cases']:.1%}" for key in ("reported", "right"))
        row(name, each["cases"], *shares, each["changed"])


def one_photograph():
    """Each photograph is scanned as it is, and with one of the faults."""
    images = few(photographs())
    alarms = sum(bool(list_seen(ungarble.scan([x], vision=True))) for x in images)
    cases = (
        (name, [(name, [x], [0]) for x in struck(name, images[k :: len(LOOKS)])])
        for k, name in enumerate(few(LOOKS))
    )
    _table("One photograph", cases)
    row("clean", len(images), f"{alarms / len(images):.1%}", "", "")


def four_turns():
    """A forced choice, with all four turns as likely."""
    turned = [portrait(np.rot90(x, k % 4)) for k, x in enumerate(few(photographs()))]
    observer = Observer(open_vision(True), lambda indices: ((k, turned[k]) for k in indices))
    prior = np.where(np.arange(PRIOR.shape[1]), -np.inf, np.zeros(PRIOR.shape))
    right = [observer.examine([k], prior)[:, 0].argmax() == k % 4 for k in range(len(turned))]
    header("Photographs", "The right one of four turns")
    row(len(right), f"{np.mean(right):.1%}")


def _drawn(images, count, *seed):
    return [images[k] for k in drawn(np.arange(len(images)), count, seed)]


def _sets(images, count, faults=LOOKS):
    count = scaled(count, 2)
    for k, name in enumerate(few(faults)):
        sets = (struck(name, _drawn(images, count, k, seed)) for seed in few(range(DRAWS)))
        yield name, ((name, each, np.arange(count)) for each in sets)


def whole_sets():
    _table("A set of 20 photographs", _sets(photographs(), 20))
    _table("A set of 5", _sets(photographs(), 5))
    _table("A set of 50 from CIFAR-10", _sets(load("cifar10"), 50))


def subfolders():
    size = scaled(20, 1)
    part = slice(2 * size, 3 * size)

    def cases(k, name):
        for seed in few(range(DRAWS // 2)):
            images = _drawn(photographs(), 5 * size, k, seed, 1)
            images[part] = struck(name, images[part])
            with tempfile.TemporaryDirectory() as folder:
                files = {f"{'abcde'[i // size]}/{i}": x for i, x in enumerate(images)}
                yield name, write_folder(folder, files, compress_level=1), np.arange(5 * size)[part]

    _table(
        "A subfolder of 20, of five", ((name, cases(k, name)) for k, name in enumerate(few(LOOKS)))
    )


def clean_classes():
    """A class or a person is of one look, so its errors do not cancel."""
    header("Clean classes, each as a set of up to 50", "Classes", "Suspected")
    for name in few(LABELLED_SETS):
        labels = load(name, "labels")
        sets = [
            load(name)[labels == label][: scaled(50, 2)] for label in few(np.unique(labels)[:40])
        ]
        row(name, len(sets), sum(bool(list_seen(ungarble.scan(x, vision=True))) for x in sets))


def cost():
    """Whole processes, on clean files."""
    header("20,000 files", "Subfolders", "Seconds without", "With", "Ratio")
    crops = (x[k % 25 :, k // 25 % 25 :] for k, x in enumerate(itertools.cycle(photographs())))
    count = scaled(20_000, 2)
    kinds = {
        "JPEG photographs": (".jpg", lambda: [*itertools.islice(crops, count)]),
        "PNG files of 32x32": (".png", lambda: np.resize(load("cifar10"), (count, 32, 32, 3))),
    }
    for (name, (suffix, make)), folders in few(itertools.product(kinds.items(), (10, 200))):
        with tempfile.TemporaryDirectory() as folder:
            write_folder(folder, {f"{i % folders}/{i}": x for i, x in enumerate(make())}, suffix)
            times = {}
            for option in ("--no-vision", "--vision"):
                command = [sys.executable, "-m", "ungarble", "scan", folder, option, "--json"]
                with stopwatch() as seconds:
                    assert subprocess.run(command, capture_output=True).returncode < 2
                times[option] = seconds()
        without, with_ = times.values()
        row(name, folders, f"{without:.1f}", f"{with_:.1f}", f"{with_ / without:.2f}")


if __name__ == "__main__":
    run(one_photograph, four_turns, whole_sets, subfolders, clean_classes, cost)
