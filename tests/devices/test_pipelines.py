"""Real pipelines, recovered from photographs of mixed sizes and tried on others."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage

import ungarble
from tests.libraries import run_script
from tests.real import cifar, snapshots
from tests.recipes import IMAGENET, compiled
from ungarble.devices import attribute, diff, fit, load_device

SIZES = [(90, 131), (111, 84), (97, 118), (83, 124), (119, 102), (101, 150), (86, 109), (115, 93)]
PHOTOS = [x[:h, :w].copy() for x, (h, w) in zip(snapshots(), SIZES, strict=True)]
KNOWN, FRESH = PHOTOS[:6], PHOTOS[6:]

SHORTER = (
    "x = pil(x, lambda i: i.resize((w * 72 // min(h, w), h * 72 // min(h, w)), Image.BILINEAR))"
)
CENTRE = "t, l = round((h - 64) / 2), round((w - 64) / 2); x = x[t:t + 64, l:l + 64]"
NORMALISE = "x = ((x / 255 - {}) / {}).astype('f4').transpose(2, 0, 1)".format(*IMAGENET)
SQUASH = "x = cv2.resize(x, (72, 64))"
STANDARD = compiled([SHORTER, CENTRE, NORMALISE])
LETTERBOX = [
    "s = 80 / max(h, w); x = cv2.resize(x, (round(w * s), round(h * s)))",
    "t, l = (80 - h) // 2, (80 - w) // 2",
    "x = cv2.copyMakeBorder(x, t, 80 - h - t, l, 80 - w - l, 0, value=(114,) * 3)",
]


def fitted(function, images=KNOWN):
    return fit(images, [function(x) for x in images])


@pytest.fixture(scope="module")
def standard():
    return fitted(STANDARD)


def assert_reproduces(device, function, images=FRESH, most=1e-5):
    for x in images:
        made, real = run_script(device.script, x), function(x)
        assert (made.shape, made.dtype) == (real.shape, real.dtype)
        assert np.abs(made.astype(float) - real).mean() <= most


def test_resize_crop_and_normalise_are_named_and_printed(standard):
    assert (standard.fits, standard.kernel) == (True, "pillow-bilinear")
    assert "shorter side to 72" in standard.summary
    assert "ImageNet's" in standard.summary
    assert standard.rivals["opencv-bilinear"] > 1e-4 > standard.residual_mse
    assert_reproduces(standard, STANDARD)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([*LETTERBOX, "x = x[..., ::-1] / 255"], "YOLO's letterbox"),
        (
            [*LETTERBOX[:2], LETTERBOX[2].replace("(114,) * 3", "(122, 116, 104)")],
            "(122, 116, 104)",
        ),
        (["x = cv2.resize(x, (w // 16 * 16, h // 16 * 16))"], "to a multiple of 16"),
        (["x = cv2.GaussianBlur(x, (5, 5), 1.2)", SQUASH], "sigma of 1.2 over 5 pixels (opencv)"),
        ([SQUASH, "x = (x * 0.98).astype('u1')"], "multiply by 0.98, truncating"),
        (["x = pil(x, lambda i: i.filter(ImageFilter.GaussianBlur(0.35)))"], "0.35 (pillow)"),
        (["x = pil(x, lambda i: jpeg(i, quality=100))"], "JPEG at quality 100, 4:2:0"),
        ([SQUASH, "x = (255 * (x / 255) ** (1 / 2.2)).round().astype('u1')"], "gamma of 1 / 2.2"),
        (["x = cv2.cvtColor(x, cv2.COLOR_RGB2GRAY)", "x = x[:, ::-1]"], "grey (opencv)"),
        (["x = pil(x, lambda i: i.rotate(12.5, Image.BILINEAR))"], "rotate by 12.5 degrees"),
        (["x = pil(x, lambda i: marked(i, 128))"], "watermark of 24x48 pixels"),
        (
            ["x = pil(x, lambda i: i.transform(i.size, 2, (1, .1, 2, 0, .9, 3, .001, 0), 2))"],
            "(1, 0.1, 2, 0, 0.9, 3, 0.001, 0)",
        ),
        (
            ["x = tensor(x.astype('f4'), lambda t: F.interpolate(t, 60, mode='bicubic')) / 255"],
            "resize to 60x60",
        ),
    ],
)
@pytest.mark.slow
def test_a_pipeline_is_recovered_and_holds_for_new_sizes(lines, words):
    if "tensor(" in lines[0]:
        pytest.importorskip("torch")
    device = fitted(function := compiled(lines))
    assert words in device.summary
    assert_reproduces(device, function, most=0.02 if function(FRESH[0]).dtype == "u1" else 1e-5)


@pytest.mark.slow
def test_of_the_rules_that_few_sizes_allow_the_usual_one_is_taken():
    two_sizes = [x[:101, :119] if k % 2 else x[:119, :101] for k, x in enumerate(snapshots()[:4])]
    device = fitted(STANDARD, two_sizes)
    assert "shorter side to 72, rounding down (pillow-bilinear); then crop 64x64" in device.summary
    assert "is a guess" in device.summary


@pytest.mark.slow
def test_one_grey_photograph_among_colour_ones_is_converted_like_them():
    function = compiled(["x = pil(x, lambda i: i.convert('RGB').resize((150, 140)))"])
    device = fitted(function, [*KNOWN[:4], KNOWN[4][..., 0]])
    assert_reproduces(device, function, [FRESH[0], FRESH[1][..., 1]])


def test_flat_pictures_are_refused():
    flat = [np.full((20, 30, 3), level, "u1") for level in (0, 90, 200)]
    with pytest.raises(ungarble.InputError, match="flat, and so show nothing"):
        fit(flat, flat)


@pytest.mark.slow
def test_a_function_that_does_otherwise_at_a_size_is_said_to():
    device = fit(KNOWN[:3], lambda x: x[:50, :60] if max(x.shape) < 600 else 0 * x[:50, :60])
    assert "the function does otherwise at 229x611" in device.doubts


@pytest.mark.slow
def test_alpha_and_grey_among_the_images_are_followed():
    def flattened(x):
        canvas = Image.new("RGBA", x.shape[1::-1], "white")
        canvas.alpha_composite(Image.fromarray(x).convert("RGBA"))
        return np.asarray(canvas.convert("RGB").resize((60, 50), Image.BICUBIC))

    def varied(k, x):
        alpha = np.broadcast_to(np.linspace(60, 255, x.shape[1]).astype("u1"), x.shape[:2])
        return (np.dstack([x, alpha]), x, np.dstack([x, alpha]), x[..., 1])[k % 4]

    images = [varied(k, x) for k, x in enumerate(PHOTOS)]
    device = fitted(flattened, images[:6])
    assert "over a background of 255" in device.summary
    assert_reproduces(device, flattened, images[6:], most=0.02)


@pytest.mark.slow
def test_a_pipeline_that_follows_exif_tags_gets_a_script_that_does():
    def upright(image):
        return np.asarray(ImageOps.exif_transpose(image).resize((60, 50)))

    images = [Image.fromarray(x) for x in PHOTOS]
    for image in images[1::2]:
        image.getexif()[0x0112] = 6
    assert_reproduces(fitted(upright, images[:6]), upright, images[6:])


@pytest.mark.parametrize(
    "unknown",
    [
        lambda x: ndimage.median_filter(x, 3, axes=(0, 1)),
        lambda x: x - (np.random.default_rng(x.sum()).random(x.shape) < 0.1) * (x > 0).astype("u1"),
        lambda x: np.where((np.indices(x.shape[:2]).sum(axis=0) == x.sum() % 7)[..., None], 0, x),
    ],
    ids=["median", "faint noise", "a few dead pixels"],
)
@pytest.mark.slow
def test_with_an_unknown_stage_nothing_fits_and_the_known_ones_are_named(unknown):
    crop = compiled([CENTRE.replace("64", "48"), "x = x[..., ::-1]"])
    device = fitted(lambda x: unknown(crop(x)), KNOWN[:4])
    assert (device.fits, device.script, device.kernel, device.rivals) == (False, None, None, {})
    assert "crop 48x48, in the centre" in device.summary
    assert "BGR" in device.summary
    with pytest.raises(ungarble.InputError, match="cannot be used: no model fits"):
        attribute(cifar()[:2], device)


@pytest.mark.slow
def test_a_random_stage_and_unrelated_pictures_are_said_to_be_so():
    crops = [
        x[k : k + 64, 3 * k % 11 * 2 :][:, :64]
        for k, x in zip((0, 17, 5, 12, 19), KNOWN, strict=False)
    ]
    assert "is a stage random?" in fit(KNOWN[:5], crops).summary
    hopeless = fit(KNOWN[:4], [x[:64, :64] for x in KNOWN[2:]])
    assert (hopeless.fits, hopeless.explained) == (False, ())
    assert "do not line up" in hopeless.summary


@pytest.mark.slow
def test_a_pair_of_strangers_is_left_out():
    after = [*map(STANDARD, KNOWN[:5]), STANDARD(KNOWN[2])]
    assert (device := fit(KNOWN, after)).left_out == ("5",)
    assert device.fits


@pytest.mark.slow
def test_one_size_leaves_the_rule_open_and_a_function_is_asked_about_others():
    alike = [x[:83, :84] for x in KNOWN[:3]]
    function = compiled([SHORTER])
    assert "the rule for other sizes is a guess" in fitted(function, alike).summary
    assert_reproduces(fit(alike, function), function)


def test_a_function_may_want_a_pillow_image_and_may_fail():
    device = fit(lambda image: image.convert("L"), KNOWN[:2])
    assert device.summary == "make it grey (pillow)"
    with pytest.raises(ungarble.InputError, match="fails on 0: ZeroDivisionError"):
        fit(KNOWN, lambda x: 1 / 0)
    with pytest.raises(ungarble.InputError, match="must give one image, but gave dict"):
        fit(KNOWN, lambda x: {"label": 3})


@pytest.mark.slow
def test_a_pattern_at_the_end_of_a_pipeline_can_be_traced():
    pattern = np.random.default_rng(0).integers(-9, 10, (64, 72, 3))
    squash = compiled([SQUASH])
    device = fitted(lambda x: (squash(x) + pattern).clip(0, 255).astype("u1"))
    known = ~device.pattern.unknown
    assert np.mean(device.pattern.offsets[known] == pattern[known]) > 0.99
    images = [(squash(FRESH[0]) + pattern).clip(0, 255).astype("u1"), squash(FRESH[1])]
    assert [each.device for each in attribute(images, device).images] == ["device", None]


@pytest.mark.slow
def test_diff_names_each_stage_that_differs_and_measures_it(standard):
    other = compiled(
        [SHORTER.replace("BILINEAR", "BICUBIC"), CENTRE, "x = x[..., ::-1]", NORMALISE]
    )
    result = diff(standard, other, KNOWN)
    order, resize = result.changes
    assert (order.stage, order.first, resize.stage) == ("channel order", None, "resize")
    assert ("bilinear" in resize.first, "bicubic" in resize.second) == (True, True)
    levels = np.array(IMAGENET[1])[:, None, None] * 255
    real = np.mean([np.abs((STANDARD(x) - other(x)) * levels).mean() for x in KNOWN])
    assert result.error == pytest.approx(real, abs=1e-3)
    assert order.error > 10 > 3 > resize.error > 0.1
    assert diff(standard, standard).same


@pytest.mark.slow
def test_diff_shows_a_forgotten_division(standard):
    unscaled = fitted(compiled([SHORTER, CENTRE, NORMALISE.replace(" / 255", "")]))
    (change,) = diff(standard, unscaled).changes
    assert "ImageNet's, though the image is not divided by 255" in change.second


@pytest.mark.slow
def test_the_commands_go_from_folders_to_a_script_and_a_difference(tmp_path, run):
    for folder in ("before", "after", "noise"):
        (tmp_path / folder).mkdir()
    for k, x in enumerate(KNOWN):
        Image.fromarray(x).save(f"before/{k}.v1.png")
        np.save(f"after/{k}.v1.npy", STANDARD(x)[None])
        np.save(f"noise/{k}.v1.npy", np.random.default_rng(k).random((3, 20, 20)))
    words = ("device", "fit", "before", "after", "-o", "a.npz", "--script", "a.py", "--json")
    (record,) = run(*words)["devices"]
    assert record["script"] == (tmp_path / "a.py").read_text() == load_device("a.npz").script
    assert run_script(record["script"], FRESH[0]) == pytest.approx(
        STANDARD(FRESH[0])[None], abs=1e-5
    )

    (tmp_path / "b.py").write_text(
        record["script"].replace("BILINEAR", "NEAREST") + "print('loaded')"
    )
    result = run(
        "device", "diff", "a.npz", "b.py:pipeline", "--images", "before", "--json", status=1
    )
    assert [change["stage"] for change in result["changes"]] == ["resize"]

    printed = run("device", "fit", "before", "noise", "-o", "c.npz", status=1)
    assert ("no model fits" in printed, "ungarble device" in printed) == (True, False)
    for words in (("device", "diff", "a.npz", "c.npz"), ("apply", "c.npz", "before", "-o", "out")):
        assert "no model fits" in run(*words, status=2)
