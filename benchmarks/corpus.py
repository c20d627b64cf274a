"""Is `repair` safe, and still of use, on images of many kinds?

The sources are those that played no part in training or tuning. To measure on the others, set
`UNGARBLE_ROLES=training,calibration`.
"""

import os
from collections import Counter
from functools import cache

import numpy as np
from PIL import Image

import ungarble
from benchmarks.common import drawn, header, row, run, stopwatch
from tests import decodings, foreign, regular, rivals, unusual
from tests.planted import EXACT, PARTIAL, placed, same, scramble
from training import corpus
from training.tiny import few, scaled
from ungarble.datasets.collections import collect

ROLES = os.environ.get("UNGARBLE_ROLES", "test").split(",")
PHOTOGRAPHS = 40  # for each fault
APPLIED = ("exact", "up-to-symmetry", "estimated", "partial")
FAMILIAR = list(EXACT)[:8]


@cache
def photographs():
    """List the colour photographs of the test, or else of the calibration, in a seeded order."""
    role = next(each for each in ("test", "calibration") if each in ROLES)
    folder = corpus.find("photos_more", role).path
    images = [np.asarray(Image.open(path).convert("RGB")) for path in sorted(folder.iterdir())]
    colour = [x for x in images if min(x.shape[:2]) >= 128 and np.ptp(x, axis=2).any()]
    return [colour[k] for k in np.random.default_rng(0).permutation(len(colour))]


def some_photographs(salt, count=PHOTOGRAPHS):
    return [photographs()[(salt * 37 + k) % len(photographs())] for k in few(range(count))]


def clean():
    """Each source is scanned as it comes."""
    header(
        "Clean source",
        "Examined",
        "Changed",
        "In any group",
        "Subfolders",
        "Suspected",
        "Groups",
        "Seconds",
    )
    totals = np.zeros(5, int)
    sources = {source.name: source.path for source in corpus.gather(*ROLES)}
    thumbnails = np.stack([Image.fromarray(x).resize((64, 64)) for x in photographs()[:60]])
    sources |= {
        make.__name__: make(np.random.default_rng(1), thumbnails) for make in few(unusual.SETS)
    }
    for make in few(regular.KINDS):
        sources[make.__name__] = [
            make(np.random.default_rng(seed)) for seed in few(range(1000, 1040), 2)
        ]
    for name, source in sources.items():
        with stopwatch() as seconds:
            findings = ungarble.scan(source)
        kinds = Counter()
        for group in findings.groups:
            kinds[f"{group.fault} ({group.repair})"] += group.count
        changed = sum(group.count for group in findings.groups if group.repair in APPLIED)
        folders = np.array([name.rpartition("/")[0] for name in findings.names])
        suspected = {each for g in findings.groups if g.caveat for each in folders[g.indices]}
        counts = (findings.examined, changed, kinds.total(), len({*folders}), len(suspected))
        totals += counts
        listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
        row(name.replace("_", " "), *counts, listed, f"{seconds():.1f}")
    row("all", *totals, f"{totals[2] / totals[0]:.2%}", "")


def outcome(original, damaged):
    """What became of one damaged image, scanned alone."""
    findings = ungarble.scan(images := [np.ascontiguousarray(damaged)])
    verdict = findings.groups[0].repair if findings.groups else ""
    (repaired,) = ungarble.repair(images, findings)
    restored = bool(same(repaired, original))
    turned = any(same(each, original) for each in (repaired.swapaxes(0, 1), repaired[:, ::-1]))
    mostly = repaired.shape == original.shape and bool(_kept(repaired == original, repaired) > 0.9)
    return Counter(
        images=1,
        restored=restored,
        exact=verdict == "exact",
        reported=bool(verdict),
        wrongly_exact=verdict == "exact" and not restored,
        wrongly_applied=verdict in APPLIED and not (restored or turned or mostly),
    )


def _kept(equal, repaired):
    """The share of equal samples, but for any black rows at the end, which were never read."""
    rows = np.flatnonzero(repaired.reshape(len(repaired), -1).any(axis=1))
    return equal[: max(rows.max(initial=0), len(equal) // 2)].mean()


def _table(cases):
    """`cases` gives each fault's name, and pairs of a true image and what the person got."""
    header(
        "Fault",
        "Images",
        "Restored",
        "Called exact",
        "Reported",
        "Wrongly exact",
        "Wrongly applied",
    )
    totals = Counter()
    for name, pairs in cases:
        counts = sum((outcome(*pair) for pair in pairs), Counter())
        totals += counts
        _row(name, counts)
    _row("all", totals)


def _row(name, counts):
    shares = (f"{counts[key] / counts['images']:.1%}" for key in ("restored", "exact", "reported"))
    row(
        name.replace("_", " "),
        counts["images"],
        *shares,
        counts["wrongly_exact"],
        counts["wrongly_applied"],
    )


def catalogue():
    """One photograph with a known fault. The familiar layouts get twice as many."""

    def cases():
        for salt, (name, (fit, damage)) in enumerate(few(EXACT.items())):
            originals = map(fit, some_photographs(salt, PHOTOGRAPHS * (1 + (name in FAMILIAR))))
            yield name, ((x, damage(x)) for x in originals)
        for salt, name in enumerate(few(["stride", "overflow", "normalisation"])):
            damage, best = PARTIAL[name]
            yield name, ((best(x), damage(x)) for x in some_photographs(salt))

    _table(cases())


def near_rivals():
    _table(
        (make.__name__, map(make, some_photographs(salt)))
        for salt, make in enumerate(few(rivals.RIVALS))
    )


def unknown_families():
    _table(
        (damage.__name__, ((x, damage(x)) for x in some_photographs(salt, 25)))
        for salt, damage in enumerate(few(foreign.FAMILIES))
    )


def wrong_decodings():
    """One photograph in each wrong pixel format. A `suspected` repair is not applied."""
    header("Fault", "Images", "Reported", "Restored", "Wrongly exact", "Wrongly applied", "Usually")
    for title, makes in (("listed", decodings.LISTED), ("untrained", decodings.UNTRAINED)):
        totals = Counter()
        for salt, make in enumerate(few(makes)):
            counts, answers = Counter(), Counter()
            for best, got in map(make, some_photographs(salt, 20)):
                findings = ungarble.scan(images := [np.ascontiguousarray(got)])
                (group, *_), (repaired,) = (
                    (*findings.groups, None),
                    ungarble.repair(images, findings),
                )
                verdict = group.repair if group else ""
                restored = best is not None and decodings.is_restored(
                    repaired, best, title != "listed"
                )
                exactly = restored and (title != "listed" or np.array_equal(repaired, best))
                counts.update(
                    images=1,
                    reported=bool(group),
                    restored=restored,
                    wrongly_exact=verdict == "exact" and not exactly,
                    wrongly_applied=verdict in APPLIED and not restored,
                )
                answers[f"{group.fault} ({verdict})" if group else "nothing"] += 1
            totals += counts
            _decoding_row(make.__name__, counts, answers.most_common(1)[0][0])
        _decoding_row(f"all {title}", totals, "")


def _decoding_row(name, counts, answer):
    shares = (f"{counts[key] / counts['images']:.1%}" for key in ("reported", "restored"))
    wrong = counts["wrongly_exact"], counts["wrongly_applied"]
    row(name.replace("_", " "), counts["images"], *shares, *wrong, answer)


def sprites():
    """Groups of 50 icons or sprites of one shape, with up to 200 clean ones of that shape."""
    faults = {name: EXACT[name][1] for name in (*FAMILIAR[:3], "fields swapped", "interlaced")}
    header("Source", "Shape", *faults, "permutation", "Clean changed")
    totals, hit = [], scaled(50, 4)
    for source in few(s for s in corpus.gather(*ROLES) if s.name in corpus.PACKAGES[s.role]):
        alike = {}
        for image in collect(source.path).images:
            if 24 <= min(image.shape[:2]) <= max(image.shape[:2]) <= 64 and not len(image) % 2:
                alike.setdefault(image.shape, {})[image.tobytes()] = image
        sets = [
            np.array([x for x in each.values() if (x != x[0, 0]).any()]) for each in alike.values()
        ]
        for images in sorted((x for x in sets if len(x) >= hit and x.shape[3] > 2), key=len)[-2:]:
            original, shares, changed = drawn(images, 250, 0), [], 0
            for name in (*faults, "permutation"):
                damaged = original.copy()
                damaged[:hit] = _damaged(original[:hit], name, faults)
                repaired = ungarble.repair(damaged)
                shares.append(_restored(repaired[:hit], original[:hit], name == "permutation"))
                changed += sum(
                    not same(*pair) for pair in zip(repaired[hit:], original[hit:], strict=True)
                )
            totals.append([*shares, changed])
            row(
                source.name,
                "x".join(map(str, images.shape[1:])),
                *(f"{s:.0%}" for s in shares),
                changed,
            )
    *shares, _ = np.mean(totals, axis=0)
    row("mean", "", *(f"{share:.1%}" for share in shares), int(np.sum(totals, axis=0)[-1]))


def _damaged(images, name, faults):
    if name == "interleaved as planar":  # for any number of channels
        return images.reshape(len(images), -1, *images.shape[1:3]).transpose(0, 2, 3, 1)
    return scramble(images, 0) if name == "permutation" else [*map(faults[name], images)]


def _restored(repaired, original, any_way_round):
    """The share of images that came back; for a permutation, of pixels, under the best symmetry."""
    if any_way_round:
        return placed(np.asarray(repaired), original)
    return np.mean(list(map(same, repaired, original)))


def planes():
    """`x.reshape(3, H, W)` as a bare array, with no hint."""
    header("Size", "Images", "Restored", "Clean planes changed")
    for size in few([(224, 224), (160, 120), (32, 32)]):
        images = [np.asarray(Image.fromarray(x).resize(size)) for x in some_photographs(size[0])]
        true = [np.ascontiguousarray(x.transpose(2, 0, 1)) for x in images]
        pairs = zip(images, true, strict=True)
        restored = np.mean(
            [same(np.asarray(ungarble.repair(x.reshape(t.shape))), t) for x, t in pairs]
        )
        changed = sum(not same(np.asarray(ungarble.repair(t)), t) for t in true)
        row(f"{size[0]}x{size[1]}", len(images), f"{restored:.0%}", changed)


if __name__ == "__main__":
    run(clean, catalogue, near_rivals, unknown_families, wrong_decodings, sprites, planes)
