"""One result of every kind, with hostile names wherever users give names."""

import shutil

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import ungarble
from tests import planted
from tests.files import write_folder
from tests.real import bundled, cifar, snapshots
from ungarble import devices
from ungarble.demo.examples import portraits, walk
from ungarble.devices.keyboard import Key, pillow_bicubic
from ungarble.motion import fit_gait
from ungarble.optimize import Tour, program, solve
from ungarble.recognition import enroll, identify
from ungarble.recognition.glyphs import Classifier
from ungarble.report.page import page_of, render

HOSTILE = "<script>alert(1)<script> $x^$ [red] =cmd()"
PHOTOS = """-my  "photos" <""" + "/script>'s $& {group}"  # a path of two steps
KINDS = [
    *("scan", "repair", "buffer", "apply", "devices", "attribution", "readings", "classifier"),
    *("gallery", "matches", "gaits", "tour", "search"),
]


def make_results(folder):
    rng = np.random.default_rng(0)
    damaged = cifar()[:400].copy()
    damaged[:150] = planted.scramble(damaged[:150], 0)
    damaged[150:180] = [planted.padded(x) for x in damaged[150:180]]
    damaged[180:200] = [planted.patches(x) for x in damaged[180:200]]
    damaged[200] = rng.integers(256, size=(32, 32, 3))
    write_folder(folder / PHOTOS, {(i or HOSTILE): x for i, x in enumerate(damaged)})
    (folder / PHOTOS / f"{HOSTILE}.txt").touch()

    glyphs = bundled("mnist")[:40]
    typed = {
        name: Key.random((28, 28), angle, pillow_bicubic, rng).type(glyphs)
        for name, angle in ((HOSTILE, 12), ("7", -20), ("", 5))
    }
    keys = [devices.fit(glyphs, typed[name], name=name) for name in (HOSTILE, "7")]
    gallery = enroll(portraits(range(6), 3, rng), labels=np.repeat([HOSTILE, *"bcdef"], 3))
    cities = rng.random((45, 2)) * 100
    weights = rng.integers(20, 60, (3, 14))
    knapsack = program(
        weights.sum(0) + 9, weights, high=weights.sum(1) // 2, upper=1, maximise=True
    )
    (folder / f"{HOSTILE}.raw").write_bytes(snapshots()[2, ..., ::-1].tobytes())
    np.save(folder / f"{HOSTILE}.npy", cifar()[:60])
    found = ungarble.scan(folder / PHOTOS, out=folder / "found")
    choices = {"only": ["permutation-1"], "orient": {"permutation-1": "mirror"}}
    return {
        "scan": found,
        "repair": ungarble.repair(folder / PHOTOS, found.folder, out=folder / "copy", **choices),
        "buffer": ungarble.scan(folder / f"{HOSTILE}.raw", shape="120x160", out=folder / "read"),
        "apply": ungarble.apply("flip", folder / f"{HOSTILE}.npy", out=folder / "flipped.npy"),
        "classifier": Classifier((HOSTILE, "7"), (28, 28, 1), 0.97, {}),
        "devices": keys,
        "attribution": devices.attribute(np.concatenate(list(typed.values())), keys),
        "readings": devices.read(
            [np.hstack([typed[n][i] for n in (HOSTILE, "7", "7")]) for i in range(4)], keys
        ),
        "gallery": gallery,
        "matches": identify(portraits(range(8), 1, rng), gallery),
        "gaits": [fit_gait(walk(HOSTILE)), fit_gait(walk("stumbling", stumble_at=4))],
        "tour": solve(Tour(cdist(cities, cities), cities)),
        "search": solve(knapsack, engine="textbook"),
    }


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    return make_results(tmp_path_factory.mktemp("inputs"))


@pytest.fixture(scope="session")
def built(results):
    return {kind: page_of(result) for kind, result in results.items()}


@pytest.fixture(scope="session")
def pages(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for kind, page in built.items():
        (folder / f"{kind}.html").write_text(render(page), encoding="utf-8")
    return folder


@pytest.fixture(scope="package")
def watched():
    """A tab of Chromium, and a list of its errors, dialogs and requests beyond its own file."""
    api = pytest.importorskip("playwright.sync_api", reason="the `browser` extra is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")

    def requested(request):
        if not (request.is_navigation_request() or request.url.startswith("data:")):
            troubles.append(request.url)

    with api.sync_playwright() as playwright:
        browser, troubles = playwright.chromium.launch(executable_path=chromium), []
        tab = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        tab.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        tab.on("pageerror", lambda error: troubles.append(error))
        tab.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        tab.on("request", requested)
        yield tab, troubles


@pytest.fixture
def page(watched):
    """The tab, which must come through a test without any trouble."""
    tab, troubles = watched
    troubles.clear()
    tab.set_viewport_size({"width": 1280, "height": 720})
    yield tab
    assert troubles == []
