"""One result of every kind, with hostile names wherever users give names."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import ungarble
from tests import planted
from tests.files import write_folder
from tests.real import bundled, cifar
from ungarble import devices, report
from ungarble.demo.examples import portraits, walk
from ungarble.devices.keyboard import Key, pillow_bicubic
from ungarble.motion import fit_gait
from ungarble.optimize import Tour, solve
from ungarble.recognition import enroll, identify

HOSTILE = "<script>alert(1)<script> $x^$ [red] =cmd()"
KINDS = ["scan", "devices", "attribution", "readings", "gallery", "matches", "gaits", "search"]


def make_results(folder):
    rng = np.random.default_rng(0)
    damaged = cifar()[:400].copy()
    damaged[:150] = planted.scramble(damaged[:150], 0)
    damaged[150:180] = [planted.padded(x) for x in damaged[150:180]]
    damaged[180:200] = [planted.patches(x) for x in damaged[180:200]]
    damaged[200] = rng.integers(256, size=(32, 32, 3))
    write_folder(folder / "my photos", {(i or HOSTILE): x for i, x in enumerate(damaged)})
    (folder / "my photos" / f"{HOSTILE}.txt").touch()

    glyphs = bundled("mnist")[:40]
    typed = {
        name: Key.random((28, 28), angle, pillow_bicubic, rng).type(glyphs)
        for name, angle in ((HOSTILE, 12), ("7", -20), ("", 5))
    }
    keys = [devices.fit(glyphs, typed[name], name=name) for name in (HOSTILE, "7")]
    gallery = enroll(portraits(range(6), 3, rng), labels=np.repeat([HOSTILE, *"bcdef"], 3))
    cities = rng.random((45, 2)) * 100
    return {
        "scan": ungarble.scan(folder / "my photos", out=folder / "found"),
        "devices": keys,
        "attribution": devices.attribute(np.concatenate(list(typed.values())), keys),
        "readings": devices.read(
            [np.hstack([typed[n][i] for n in (HOSTILE, "7", "7")]) for i in range(4)], keys
        ),
        "gallery": gallery,
        "matches": identify(portraits(range(8), 1, rng), gallery),
        "gaits": [fit_gait(walk(HOSTILE)), fit_gait(walk("stumbling", stumble_at=4))],
        "search": solve(Tour(cdist(cities, cities), cities)),
    }


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    return make_results(tmp_path_factory.mktemp("inputs"))


@pytest.fixture(scope="session")
def pages(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for kind, result in results.items():
        report.write(result, folder / f"{kind}.html")
    return folder
