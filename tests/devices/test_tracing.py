import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import ungarble
from tests.files import read_image, write_folder
from tests.real import bundled, cifar
from ungarble import devices
from ungarble.demo.keyboard import glyphs
from ungarble.devices.keyboard import make_task, measures, play, points


@pytest.fixture(scope="module")
def task():
    keys, others = glyphs(np.random.default_rng(1))
    return make_task({name: keys[name] for name in "OI01"}, others, passwords=30, rng=1)


@pytest.fixture(scope="module")
def played(task):
    return play(task)


def test_the_keyboard_is_beaten_from_pairs_alone(task, played):
    measured = measures(task, played)
    assert measured["suspects"] >= 0.99
    assert measured["texts"] == 1
    assert sum(points(measured).values()) == 100


def test_points_are_linear_between_their_bounds():
    halfway = {"angle_error": 0.5, "pattern_error": 6.25, "suspects": 0.65, "majorities": 0.715}
    assert list(points(halfway).values()) == pytest.approx([5, 5, 15, 25])


def test_images_from_elsewhere_raise_no_more_than_the_stated_false_alarms(played):
    rng = np.random.default_rng(0)
    strangers = [*rng.integers(50, size=(150, 42, 42), dtype="u1"), np.zeros((42, 42), "u1")]
    strangers += list(np.pad(bundled("fashion")[:150], ((0, 0), (7, 7), (7, 7))))
    result = devices.attribute(strangers, played.devices, false_alarm=0.05)
    assert np.mean([origin.device is not None for origin in result.images]) <= 0.05


def test_a_pattern_is_traced_in_photographs():
    def device(images, seed):
        return (
            (images + np.random.default_rng(seed).integers(-6, 7, (32, 32, 3)))
            .clip(0, 255)
            .astype("u1")
        )

    known = [
        devices.fit(cifar()[:10], device(cifar()[:10], seed), name=str(seed)) for seed in (0, 1)
    ]
    questioned = np.concatenate([device(cifar()[50:70], seed) for seed in (0, 1, 2)])
    found = [origin.device for origin in devices.attribute(questioned, known).images]
    assert found == ["0"] * 20 + ["1"] * 20 + [None] * 20


def test_a_tile_that_no_key_typed_is_left_unread(task, played):
    strip = np.hstack([task.pairs["O"][1][0], np.zeros((42, 42), "u1"), task.pairs["1"][1][0]])
    (reading,) = devices.read([strip], played.devices).images
    assert (reading.text, reading.majority) == ("O?1", None)


@pytest.mark.slow
def test_the_commands_go_from_pairs_to_text(run, task):
    pytest.importorskip("torch")
    pairs = {
        f"{n}/{i}": np.hstack(p)
        for n in "OI"
        for i, p in enumerate(zip(*task.pairs[n], strict=True))
    }
    write_folder("pairs", pairs)
    fitted = run("device", "fit", "pairs", "--side-by-side", "-o", "keys", "--json")["devices"]
    assert {each["name"]: each["angle"] for each in fitted} == {n: task.keys[n].angle for n in "OI"}
    assert np.shape(fitted[0]["pattern"]) == (42, 42)

    write_folder("glyphs", {f"{n}/{i}": x for n in "OI" for i, x in enumerate(task.spare[n])})
    assert (
        run(
            "device",
            "train",
            "glyphs",
            "--devices",
            "keys",
            "-o",
            "cnn.npz",
            "--epochs",
            25,
            "--json",
        )["accuracy"]
        == 1
    )
    strip = np.hstack([task.pairs[name][1][7] for name in "OIO"])
    write_folder(
        "strips",
        {"sharp": strip, "smudged": ndimage.median_filter(strip, 3), "cut": strip[:, :100]},
    )
    plain = run("device", "read", "strips", "--devices", "keys", "--json")
    assert [each["text"] for each in plain["images"]] == ["OIO", "???"]
    assert plain["skipped"][0]["reason"] == "42x100 is no whole number of 42x42 tiles"
    helped = run(
        "device", "read", "strips", "--devices", "keys", "--classifier", "cnn.npz", "--json"
    )
    assert [(each["text"], each["majority"]) for each in helped["images"]] == [
        ("OIO", "letters")
    ] * 2

    np.save("typed.npy", task.pairs["O"][1])
    run("apply", "keys/O.npz", "typed.npy", "-o", "clean.npy", "--undo")
    assert np.abs(np.load("clean.npy") * 1.0 - task.pairs["O"][0]).mean() < 1
    assert "fingerprints are 42x42x1" in run(
        "device", "attribute", "glyphs", "--devices", "keys", status=2
    )
    Path("keys/O.npz").write_bytes(Path("keys/O.npz").read_bytes()[:300])
    assert "O.npz is not a transform" in run(
        "device", "read", "strips", "--devices", "keys", status=2
    )


def test_a_missing_extra_is_named(task, played, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ungarble.InputError, match="cnn extra"):
        devices.train(task.spare["O"], played.devices[:1], labels=["O"] * len(task.spare["O"]))


def test_probes_identify_a_pipeline(run):
    run("device", "probe", "40x56x3", "-o", "probes")
    shrunk = {
        p.stem: np.asarray(Image.fromarray(read_image(p)).resize((24, 20)))
        for p in Path("probes").iterdir()
    }
    write_folder("results", shrunk, ".bmp")
    printed = run("device", "fit", "probes", "results", "-o", "pipeline.npz")
    assert "resized to 20x24 (pillow-bicubic" in printed
    assert "Image.Resampling.BICUBIC" in printed


def test_cameras_are_told_apart_by_their_sensor_noise(run):
    rng = np.random.default_rng(0)
    gains = {name: rng.normal(1, 0.01, (128, 128, 1)) for name in "abc"}

    def shot(camera, scene):
        return (scene * gains[camera] + rng.normal(0, 2, (128, 128, 3))).clip(0, 255).astype("u1")

    scenes = [np.asarray(Image.fromarray(x).resize((128, 128), Image.BICUBIC)) for x in cifar()[:3]]
    write_folder("flat", {f"{camera}/{i}": shot(camera, 150) for camera in "ab" for i in range(5)})
    write_folder("questioned", {c: shot(c, scene) for c, scene in zip("abc", scenes, strict=True)})
    run("device", "fingerprint", "flat", "-o", "cameras")
    images = run("device", "attribute", "questioned", "--devices", "cameras", "--json")["images"]
    assert [each["device"] for each in images] == ["a", "b", None]


def watermark(images):
    alpha = (
        0.5 * (np.kron(np.random.default_rng(0).random((6, 8)) > 0.5, np.ones((2, 2))))[..., None]
    )
    marked = images.copy()
    marked[:, 15:27, 10:26] = images[:, 15:27, 10:26] * (1 - alpha) + 255 * alpha
    return marked


@pytest.mark.parametrize(
    "mark",
    [
        watermark,
        lambda x: (x + np.random.default_rng(0).integers(-12, 13, (32, 32, 3))).clip(0, 255),
    ],
)
def test_a_scan_finds_a_shared_pattern_without_pairs(mark):
    images = cifar().copy()
    images[::10] = mark(images[::10])
    (group,) = ungarble.scan(images).groups
    assert (group.fault, group.repair) == ("pattern", "none")
    assert (group.indices % 10 == 0).sum() >= 95
    assert group.count <= 102


def test_a_photograph_with_a_hole_is_left_out_of_a_fingerprint():
    photographs = np.random.default_rng(0).normal(0.5, 0.01, (3, 64, 64, 3))
    photographs[1, 5, 5] = np.nan
    (camera,) = devices.fingerprint(photographs)
    assert camera.left_out == ("1",)
    assert np.isfinite(camera.transform.gains).all()


def test_the_end_of_a_long_stream_is_not_dropped_in_silence(played, task, monkeypatch):
    monkeypatch.setattr("ungarble.datasets.streams.MOST_IMAGES", 5)
    with pytest.raises(ungarble.InputError, match="the stream is too long"):
        devices.attribute(iter(task.suspects), played.devices)
