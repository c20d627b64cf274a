"""`check` on data sets of NumPy arrays. Those that need PyTorch are in test_check_torch.py."""

import logging
import re
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import ungarble
from tests.real import cifar, snapshots
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.loaders.outcome import judge_findings

MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
IMAGES, OTHERS = cifar()[:40], cifar()[40:80]


def normalise(x, mean=MEAN, deviation=DEVIATION):
    return (np.float32(x) - mean) / deviation


def prepare(x):
    return normalise(x / 255)


def serve(change=prepare, images=IMAGES):
    return [(np.float32(change(x)).transpose(2, 0, 1), 0) for x in images]


def fail(images, **options):
    """Return the faults that failed a check, and its message."""
    with pytest.raises(AssertionError) as failure:
        ungarble.check(images, **options)
    return re.findall(r"^(\S+)-\d+(?: \(\S+\))?: ", str(failure.value), re.M), str(failure.value)


def read_fix(message):
    names = {}
    exec("\n".join(re.findall(r"Needs: (.*)", message)), names)
    return eval("lambda x: " + re.search(r"Fix: x = (.*)", message)[1], names)


@pytest.mark.parametrize(
    ("change", "scale"),
    [
        (prepare, "ImageNet mean and deviation"),
        (lambda x: x / 127.5 - 1, "-1..1"),
        (lambda x: x, "0..255"),
        (lambda x: normalise(x / 255, 0.3, 0.4), "a mean near 0.3/0.3/0.3"),
        (lambda x: (x - x.mean()) / x.std(), "each image standardised"),
    ],
)
def test_a_right_scale_passes_and_is_stated(change, scale):
    assert ungarble.check(serve(change)).notes[0].startswith(f"40 samples of float32 CHW, {scale}")


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda x: normalise(prepare(x)), "normalised-twice"),
        (normalise, "unscaled"),
        (lambda x: prepare(x / 255), "scaled-twice"),
        (lambda x: prepare(x) / 255, "scaled-twice"),
        (lambda x: prepare(x) if x.sum() % 4 else normalise(x), "mixed-scales"),
    ],
)
def test_a_wrong_scale_is_named_and_its_fix_gives_the_right_tensors(change, fault):
    faults, message = fail(wrong := serve(change))
    fixed = [read_fix(message)(x) for x, _ in wrong]
    assert faults == [fault]
    assert np.allclose(fixed, [x for x, _ in serve()], atol=2e-3)
    assert ungarble.check(fixed).passed


def with_hole(x):
    x = prepare(x)
    x[8:12, 8:12] = np.nan
    return x


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda x: prepare(x).clip(0, 1), "clipped"),
        (lambda x: prepare(x).astype(int).astype("u1"), "bit-depth"),
        (with_hole, "not-finite"),
        (lambda x: prepare(x * (x.sum() % 5 > 0)), "blank"),
        (lambda x: x / 255 * [1, 1, 0], "dead-channel"),
        (lambda x: prepare(IMAGES[0]), "repeats"),
    ],
)
def test_lost_samples_are_named_and_get_no_fix(change, fault):
    faults, message = fail(serve(change))
    assert fault in faults and "mixed-scales" not in faults
    assert fault == "dead-channel" or "Fix:" not in message


def test_windows_of_one_slice_are_not_clipped_colours():
    def window(x):
        return ((x[..., 1:2] - np.array([20, 70, 120])) / 70).clip(0, 1)

    assert not ungarble.check(serve(window)).groups


def test_ignore_and_tolerate_let_findings_pass_and_these_are_logged(caplog):
    items = serve(lambda x: prepare(x), IMAGES[:38]) + serve(with_hole, IMAGES[38:])
    _, message = fail(items, ignore="blank", tolerate=0.04)
    assert "2 samples, such as dataset[38], dataset[39]" in message
    assert "ignore=['not-finite']" in message and "Not checked: masks" in message
    assert "--" not in message
    with caplog.at_level(logging.WARNING, "ungarble"):
        assert ungarble.check(items, ignore=["not-finite"]).groups[0].count == 2
    assert "not-finite-1: 2 samples" in caplog.text
    assert ungarble.check(items, tolerate=0.05).groups
    with pytest.raises(ungarble.InputError, match="from 0 to 1"):
        ungarble.check(items, tolerate=5)


@pytest.mark.parametrize(("count", "passes"), [(3, True), (12, False)])
def test_unknown_damage_fails_only_beyond_the_false_alarms(count, passes):
    findings = ungarble.scan(IMAGES)
    vars(findings)["groups"] = (Group("unknown-1", np.arange(count), None, "unknown"),)
    assert judge_findings(findings, None, (), 0).passed == passes


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda x: x / 255, "split-scale"),
        (lambda x: normalise(x / 255, 0.5, 0.5), "split-scale"),
        (lambda x: prepare(x[..., ::-1]), "split-channel-order"),
        (lambda x: prepare(255 - x), "split-negative"),
    ],
)
def test_a_split_that_differs_gets_a_fix_and_a_pointer_to_diff(change, fault):
    train, val = cifar()[:150], cifar()[150:300]
    faults, message = fail({"val": (wrong := serve(change, val)), "train": serve(images=train)})
    assert fault in faults and "device diff" in message and "val[0]" in message
    fixed = [read_fix(message)(x) for x, _ in wrong]
    assert np.allclose(fixed, [x for x, _ in serve(images=val)], atol=2e-3)


def test_a_reference_is_compared_like_a_split():
    assert fail(serve(lambda x: x / 255), reference=serve(images=OTHERS))[0] == ["split-scale"]


def test_splits_that_overlap_fail_and_others_pass():
    assert ungarble.check({"train": serve(), "val": serve(images=OTHERS)}).passed
    leaked = [*OTHERS[:30], *IMAGES[:10, :, ::-1]]
    faults, message = fail({"train": serve(), "val": serve(images=leaked)})
    assert faults == ["split-overlap"] and "10 samples, such as val[30]" in message


def trace(image):
    """Make a mask of three classes from a photograph's brightness."""
    grey = Image.fromarray(image).convert("L").reduce(4).resize(image.shape[1::-1], Image.BICUBIC)
    return np.digitize(grey, np.quantile(grey, [0.35, 0.7])).astype(np.uint8) * 4


SQUARES = [x[:112, k : k + 112] for x in snapshots() for k in (0, 24, 48)]
MASKS = [*map(trace, SQUARES)]


def smooth(mask):
    return np.asarray(Image.fromarray(mask[::2, ::2]).resize((112, 112), Image.BILINEAR))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("masks", "fault"),
    [
        (MASKS, None),
        ([x[:, ::-1] for x in MASKS], "mask-turned"),
        ([x.T for x in MASKS], "mask-turned"),
        ([np.pad(x, [(9, 0), (14, 0)], "edge")[:112, :112] for x in MASKS], "mask-shifted"),
        (MASKS[6:] + MASKS[:6], "mask-mismatch"),
        ([*map(smooth, MASKS)], "mask-interpolated"),
    ],
)
def test_masks_must_lie_on_their_images(masks, fault):
    items = [{"image": x, "mask": mask} for x, mask in zip(SQUARES, masks, strict=True)]
    if fault:
        assert fail(items)[0] == [fault]
    else:
        assert ungarble.check(items).notes[0] == "24 samples of uint8 HWC, 0..255, with masks."


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda boxes, k: boxes, None),
        (lambda boxes, k: boxes / 32, None),
        (lambda boxes, k: boxes * 2, "box-outside"),
        (
            lambda boxes, k: boxes if k % 3 else boxes - np.pad(boxes[:, :2], [(0, 0), (2, 0)]),
            "box-convention",
        ),
    ],
)
def test_boxes_must_share_a_convention_and_lie_inside(change, fault):
    corners = np.random.default_rng(0).uniform(8, 22, (40, 4, 2))
    items = [
        (x, {"boxes": change(np.c_[own, own + 7], k)})
        for k, (x, own) in enumerate(zip(IMAGES, corners, strict=True))
    ]
    assert (fail(items)[0] if fault else [*ungarble.check(items).groups, None]) == [fault]


def test_the_boxes_of_a_batch_may_share_one_table():
    rows = np.arange(8).repeat(2)
    boxes = np.tile([4.0, 4, 90, 90], (16, 1))
    batches = ({"img": x, "bboxes": boxes, "batch_idx": rows} for x in np.split(IMAGES, 5))
    assert fail(batches)[0] == ["box-outside"]


def test_the_floats_beside_an_original_are_checked_and_noise_is_not():
    assert fail([{"image": x, "pixel_values": x / 255 / 255} for x in IMAGES])[0] == [
        "scaled-twice"
    ]
    noise = np.random.default_rng(0).standard_normal(IMAGES.shape, np.float32)
    items = [{"image": prepare(x), "noise": y} for x, y in zip(IMAGES, noise, strict=True)]
    assert not ungarble.check(items).groups


def test_an_empty_split_fails_and_a_list_of_loaders_is_refused():
    assert "val could not be examined" in fail({"train": iter(serve()), "val": iter([])})[1]
    with pytest.raises(ungarble.InputError, match="as a dict"):
        ungarble.check([iter(serve()), iter(serve())])


@pytest.mark.slow
@pytest.mark.parametrize("pictures", [1, 8])
def test_one_picture_under_random_crops_is_a_repeat(pictures):
    class Crops:
        rng = np.random.default_rng(0)

        def __len__(self):
            return 96

        def __getitem__(self, index):
            top, left = self.rng.integers([24, 40])
            crop = snapshots()[index % pictures][top : top + 96, left : left + 120]
            return crop * np.float32(self.rng.uniform(0.7, 1) / 255)

    if pictures == 1:
        assert "they are all one picture" in fail(Crops())[1].lower()
    else:
        assert not ungarble.check(Crops()).groups


def test_an_image_inside_a_dataclass_is_examined():
    @dataclass
    class Sample:
        pixels: np.ndarray
        label: int

    assert fail([Sample(*item) for item in serve(normalise)])[0] == ["unscaled"]


def test_a_data_set_that_augments_at_random_is_read_once():
    class Flipping:
        rng = np.random.default_rng(0)

        def __len__(self):
            return len(IMAGES)

        def __getitem__(self, index):
            x = IMAGES[index, :, :: self.rng.choice([-1, 1])]
            return with_hole(x) if index == 7 else prepare(x)

    assert "1 sample, such as dataset[7]" in fail(Flipping())[1]


def test_the_findings_of_a_failure_are_saved_and_a_notebook_shows_them(tmp_path, monkeypatch):
    shown = []
    display, shell = SimpleNamespace(display=shown.append), SimpleNamespace(kernel=object())
    ipython = SimpleNamespace(display=display, get_ipython=lambda: shell)
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    fail(serve(normalise), out=tmp_path / "findings")
    monkeypatch.undo()
    saved = ungarble.load_findings(tmp_path / "findings")
    assert [(each.fault, each.count) for each in saved.groups] == [("unscaled", 40)]
    assert "no division by 255" in saved.notes[0]
    assert "dataset[3]" in (page := shown[0]._repr_html_()) and "data:image" in page


def test_a_scan_mentions_duplicates_and_sees_no_watermark_in_them():
    findings = ungarble.scan(np.concatenate([IMAGES, IMAGES[:1].repeat(30, axis=0)]))
    assert findings.passed
    assert findings.notes == ("30 images seemed to duplicate another, as 40 does 0.",)
    assert not ungarble.scan(IMAGES).notes


@pytest.mark.slow
def test_blends_of_the_same_pictures_share_no_watermark():
    rng = np.random.default_rng(0)
    crops = [x[k % 20 :, k:][:96, :96] for x in snapshots() for k in range(0, 64, 8)]
    crops = rng.permutation(crops) + rng.normal(0, 12, (64, 96, 96, 3))
    assert ungarble.scan(np.float32(0.55 * crops + 0.45 * crops[::-1]) / 255).passed
