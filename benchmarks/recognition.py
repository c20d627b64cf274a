"""Faces, beside OpenCV's three recognisers; and gait."""

import cv2
import numpy as np

from benchmarks.common import header, row, run
from tests.files import read_csv
from tests.real import DATA, large
from ungarble.motion import fit_gait
from ungarble.recognition import enroll, identify


def halves(labels, seed):
    """Mark half of each person's images."""
    order, chosen = (
        np.random.default_rng(seed).permutation(len(labels)),
        np.zeros(len(labels), bool),
    )
    for person in np.unique(labels):
        mine = order[labels[order] == person]
        chosen[mine[: len(mine) // 2]] = True
    return chosen


def ours(**options):
    def nearest(images, labels, queries):
        matches = identify(queries, enroll(images, labels=labels, **options)).images
        return [int(match.nearest) for match in matches]

    return nearest


def opencv(create):
    def nearest(images, labels, queries):
        small = [
            [cv2.resize(x, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for x in each]
            for each in (images, queries)
        ]
        (model := create()).train(small[0], labels.astype(np.int32))
        return [model.predict(x)[0] for x in small[1]]

    return nearest


def accuracy(method, name, splits=5):
    images, labels = large(name), large(name, "labels")
    masks = (halves(labels, seed) for seed in range(splits))
    return f"{np.mean([method(images[m], labels[m], images[~m]) == labels[~m] for m in masks]):.1%}"


def faces():
    header("Method", "ORL", "Yale")
    for name, method in {
        "Eigenfaces, 10 components": ours(method="eigenfaces", components=10),
        "Eigenfaces, 50 components": ours(method="eigenfaces", components=50),
        "Default": ours(),
    }.items():
        row(name, accuracy(method, "faces_orl"), accuracy(method, "faces_yale"))


def peers():
    header("OpenCV, at half size", "ORL", "Yale, one split")
    for name in ("EigenFace", "FisherFace", "LBPHFace"):
        method = opencv(getattr(cv2.face, f"{name}Recognizer_create"))
        row(name, accuracy(method, "faces_orl"), accuracy(method, "faces_yale", splits=1))


def strangers():
    images, labels, refused, named = large("faces_orl"), large("faces_orl", "labels"), [], []
    for seed in range(5):
        strange = np.isin(labels, np.random.default_rng(seed).permutation(np.unique(labels))[:10])
        known = halves(labels, seed) & ~strange
        matches = identify(images, enroll(images[known], labels=labels[known])).images
        people = np.array([match.person or "" for match in matches])
        refused.append(np.mean(people[strange] == ""))
        named.append(np.mean((people == labels.astype(str))[~strange & ~known]))
    header("Strangers refused", "Known people named")
    row(f"{np.mean(refused):.1%}", f"{np.mean(named):.1%}")


def gait():
    header(
        "Walks",
        "Tracks",
        "Harmonics, median mm",
        "Trochoid, median mm",
        "Stride time within 3%",
        "With a departure",
    )
    for name, conditions in (("natural and fast", ("C4", "C5")), ("slow and medium", ("C1", "C3"))):
        known = [
            each for each in read_csv(DATA / "gait_strides.csv") if each["condition"] in conditions
        ]
        gaits = [fit_gait(DATA / "gait" / each["file"]) for each in known]
        times = [float(each["stride_end_s"]) - float(each["stride_start_s"]) for each in known]
        near = np.abs(np.divide([g.stride_time for g in gaits], times) - 1) <= 0.03
        errors = (
            f"{1000 * np.median([getattr(g, key) for g in gaits]):.1f}"
            for key in ("rms", "trochoid_rms")
        )
        row(name, len(gaits), *errors, f"{near.mean():.0%}", sum(bool(g.departures) for g in gaits))


if __name__ == "__main__":
    run(faces, peers, strangers, gait)
