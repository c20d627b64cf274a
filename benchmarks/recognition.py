"""Faces, beside OpenCV's three recognisers.

The finder learnt from the people with even labels, and the settings were chosen on them. `held_out`
uses the others alone, and pictures of things from the corpus's test sources.
"""

import cv2
import numpy as np
from PIL import Image
from skimage import data

from benchmarks.common import header, row, run
from tests.recognition.snapshots import askew, paste, snapshot
from training.data import files, load
from training.sampling import Sampler
from training.tiny import few, scaled
from ungarble.recognition import enroll, identify


def largest(matches):
    """The match of each picture's largest face."""
    first = {}
    for match in matches.images:
        first.setdefault(match.name, match)
    return list(first.values())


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
        matches = largest(identify(queries, enroll(images, labels=labels, **options)))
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
    images, labels = load(name), load(name, "labels")
    masks = (halves(labels, seed) for seed in few(range(splits)))
    trials = [(method(images[m], labels[m], images[~m]), labels[~m]) for m in masks]
    said, true = map(np.concatenate, zip(*trials, strict=True))
    return f"{np.mean(said == true):.1%} ({np.mean((said == true)[true % 2 == 1]):.1%})"


def faces():
    header("Method", "ORL (its odd people)", "Yale (its odd people)")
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
    images, labels, refused, named = load("faces_orl"), load("faces_orl", "labels"), [], []
    for seed in few(range(5)):
        strange = np.isin(
            labels, np.random.default_rng(seed).permutation(np.unique(labels))[: scaled(10, 2)]
        )
        known = halves(labels, seed) & ~strange
        matches = largest(identify(images, enroll(images[known], labels=labels[known])))
        people = np.array([match.person or "" for match in matches])
        refused.append(np.mean(people[strange] == ""))
        named.append(np.mean((people == labels.astype(str))[~strange & ~known]))
    header("Strangers refused", "Known people named")
    row(f"{np.mean(refused):.1%}", f"{np.mean(named):.1%}")


def odd_people(name):
    labels = load(name, "labels")
    return load(name)[labels % 2 == 1], labels[labels % 2 == 1]


def some_of(labels, people, each, rng):
    """The rows of a gallery."""
    chosen = rng.permutation(np.unique(labels))[: scaled(people, 2)]
    each = scaled(each, 1)
    return np.concatenate([rng.permutation(np.flatnonzero(labels == k))[:each] for k in chosen])


def backgrounds():
    paths = files("photos_more")[1::2]
    return [np.asarray(Image.open(path).convert("RGB")) for path in paths]


def tally(enrolled, asked, labels, people, each, galleries):
    """Cells for galleries drawn from `enrolled`, each asked about all other faces of `asked`."""
    said, true, known, weak, rng = [], [], [], 0, np.random.default_rng(2000)
    for _ in few(range(galleries)):
        rows = some_of(labels, people, each, rng)
        gallery, rest = (
            enroll([enrolled[k] for k in rows], labels=labels[rows]),
            np.delete(np.arange(len(labels)), rows),
        )
        said += [int(m.person or -1) for m in largest(identify([asked[k] for k in rest], gallery))]
        true += list(labels[rest])
        known += list(np.isin(labels[rest], labels[rows]))
        weak += gallery.weak
    right, named, known = np.equal(said, true), np.not_equal(said, -1), np.array(known)
    shares = (right[known], right[known & named], named[~known], right[named])
    return *(f"{share.mean():.1%}" for share in shares), f"{weak}/{galleries}"


def held_out():
    (faces, labels), rng = odd_people("faces_orl"), np.random.default_rng(2001)
    moved = [askew(face, rng) for face in faces]
    scenes = [snapshot(*each, rng) for each in zip(faces, backgrounds(), strict=False)]
    header(
        "Gallery",
        "Asked",
        "Own faces named rightly",
        "Their names right",
        "Strangers named",
        "All names right",
        "Weak",
    )
    row("8 x 3", "crops", *tally(faces, faces, labels, 8, 3, 20))
    for people, each in ((2, 3), (15, 5)):
        row(f"{people} x {each}", "crops", *tally(faces, faces, labels, people, each, 6))
    row("8 x 3", "askew", *tally(faces, moved, labels, 8, 3, 6))
    row("8 x 3", "snapshots", *tally(faces, scenes, labels, 8, 3, 5))
    row("10 x 3 snapshots", "snapshots", *tally(scenes, scenes, labels, 10, 3, 5))
    faces, labels = (each[:: scaled(4, 1)] for each in odd_people("faces_yale"))
    row("8 x 3 of Yale", "crops", *tally(faces, faces, labels, 8, 3, 6))


def untried():
    """Count the names that galleries of one picture each give, in 30 draws of 4 to 16 people."""
    header("Odd people of", "Own faces", "Named rightly", "Named wrongly", "Strangers", "Named")
    for name, step in (("faces_orl", 1), ("faces_yale", 4)):
        faces, labels = (each[:: scaled(step, 1)] for each in odd_people(name))
        rng, counts = np.random.default_rng(2004), np.zeros(5, int)
        for people in few((4, 8, 16) * 10):
            rows = some_of(labels, people, 1, rng)
            rest = np.delete(np.arange(len(labels)), rows)
            matches = largest(identify(faces[rest], enroll(faces[rows], labels=labels[rows])))
            said = np.array([int(match.person or -1) for match in matches])
            own, right, named = np.isin(labels[rest], labels[rows]), said == labels[rest], said >= 0
            counts += np.sum([own, right, own & named & ~right, ~own, ~own & named], axis=1)
        row(name, *counts)


def things():
    """Each kind against galleries of ORL, Yale and LFW. Some photographs show people: strangers."""
    rng, sampler = np.random.default_rng(2002), Sampler("test")
    sources = {
        "photographs": "photographs",
        "icons, textures, clip art": "packages",
        "drawn, noise": "made",
    }
    kinds = {
        kind: [
            sampler.draw(sampler.source(rng, section), rng, small=False).images[0]
            for _ in few(range(1000), 2)
        ]
        for kind, section in sources.items()
    } | {"CIFAR-10": list(load("cifar10")[-scaled(1000, 2) :])}
    galleries = [enroll(list(data.lfw_subset()[:100:5]), labels=range(20))]
    for name, people, each in (("faces_orl", 8, 3), ("faces_orl", 20, 5), ("faces_yale", 19, 10)):
        images, labels = odd_people(name)
        galleries.append(
            enroll(images[rows := some_of(labels, people, each, rng)], labels=labels[rows])
        )
    header(
        "1,000 of",
        "With a face found",
        "Named: LFW 20 x 1",
        "ORL 8 x 3",
        "ORL 20 x 5",
        "Yale 19 x 10",
    )
    for kind, pictures in kinds.items():
        found = sorted({int(m.name) for m in identify(pictures, galleries[0]).images if m.box})
        again = [pictures[k] for k in found or [0]]
        row(
            kind,
            len(found),
            *(sum(m.person is not None for m in identify(again, g).images) for g in galleries),
        )


def groups():
    """Photographs of six people each."""
    (faces, labels), rng = odd_people("faces_orl"), np.random.default_rng(2003)
    rows = some_of(labels, 20, 3, rng)
    gallery, counts = enroll(faces[rows], labels=labels[rows]), np.zeros(3, int)
    centres = np.array([(x, y) for x in (110, 320, 530) for y in (120, 360)])
    for background in few(backgrounds()[:40]):
        scene = Image.fromarray(background).convert("L").resize((640, 480))
        shown = rng.choice(np.delete(np.arange(len(faces)), rows), len(centres), replace=False)
        for face, centre in zip(faces[shown], centres, strict=True):
            paste(scene, face, centre, int(rng.integers(40, 150)), rng.uniform(-25, 25))
        matches = [m for m in identify([np.asarray(scene)], gallery).images if m.box]
        for label, centre in zip(labels[shown], centres, strict=True):
            here = [
                m
                for m in matches
                if (abs(centre - m.box[:2] - np.divide(m.box[2:], 2)) < m.box[2] / 2).all()
            ]
            counts += [
                len(here) == 1,
                any(m.person == str(label) for m in here),
                any(m.person not in (None, str(label)) for m in here),
            ]
    header("Faces", "Found once", "Named rightly", "Named wrongly")
    row(40 * len(centres), *counts)


if __name__ == "__main__":
    run(faces, peers, strangers, held_out, untried, things, groups)
