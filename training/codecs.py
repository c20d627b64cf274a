"""Fit the trees that tell whether a buffer holds the blocks of a codec."""

import io
from functools import partial
from pathlib import Path

import astc_encoder as astc
import etcpak
import ispc_texcomp as ispc
import numpy as np
from PIL import Image
from sklearn.ensemble import HistGradientBoostingClassifier

from tests import textures
from tests.buffers import in_terms_of, no_pictures
from training import trees
from training.parallel import on_all_cores
from training.sampling import Rng, Sampler
from ungarble._core import Array
from ungarble.diagnosis.buffers.codecs import ASTC, TOLD_APART, get_packing, try_codecs
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import COMPRESSED, FORMATS

NAMES = [*(form.name for form in TOLD_APART[:-1]), "astc", "bc1", "bc3", "bc7", "etc1"]
GRAPHICS = ["screens", "text", "charts", "opencv-doc", "gimp-help-en", "openclipart-png"]
_ETCPAK = {"etc1": "etc1_rgb", "etc2_rgb": "etc2_rgb", "etc2_rgba": "etc2_rgba"}


def make_examples(sampler: Sampler, count: int, seed: int) -> list[tuple[Array, Array]]:
    """Return, for each of some buffers, the signs of every codec and phase, and which are right."""
    return list(on_all_cores(partial(_make_example, sampler), [(seed, k) for k in range(count)]))


def _make_example(sampler: Sampler, seed: tuple[int, int]) -> tuple[Array, Array]:
    rng, name = np.random.default_rng(seed), ""
    picture, header = _draw_picture(sampler, rng), textures.make_header(rng) * rng.integers(2)
    if seed[1] % 5 < 3:
        grid = _compress(picture, name := str(rng.choice(NAMES)), rng)
        body = textures.TILERS[rng.choice(["linear", *textures.TILERS])](grid)
    elif rng.random() < 0.06:
        body = list(no_pictures(rng).values())[rng.integers(11)].tobytes()
    else:
        usual = ["rgba", "rgb24", "gray", "rgb565le", "rgb565be", "monob", "gray4", "rgba4444le"]
        form = FORMATS[rng.choice(usual if rng.random() < 0.6 else list(FORMATS))]
        samples = in_terms_of(form, picture[..., :3], rng)
        body = Raw.of(form, *picture.shape[:2]).apply(samples[None]).tobytes()
    trials = list(try_codecs(np.frombuffer(header + body, np.uint8), TOLD_APART))
    alike = ("etc1", "etc2_rgb") if name in ("etc1", "etc2_rgb") else (name,)
    right = [
        get_packing(form).codec + "be" * get_packing(form).swapped in alike
        and phase == len(header) % get_packing(form).size
        for form, phase, _ in trials
    ]
    return np.array([signs for *_, signs in trials], np.float32), np.array(right, bool)


def _draw_picture(sampler: Sampler, rng: Rng) -> Array:
    """Draw an RGBA photograph, texture, sprite or screen, whose sides are multiples of four."""
    while True:
        source = sampler.source(rng, str(rng.choice(["photographs", "packages"])))
        drawn = sampler.draw(
            rng.choice(GRAPHICS) if rng.random() < 0.4 else source, rng, small=False
        )
        if drawn.pictures and drawn.images.dtype == np.uint8 and drawn.images.shape[3] <= 4:
            image = Image.fromarray(drawn.images[0].squeeze()).convert("RGBA")
            size = rng.choice([64, 96, 128, 192, 256], 2).tolist()
            if (picture := textures.fit(np.asarray(image), *size))[..., :3].std() > 5:
                return np.ascontiguousarray(picture)


def _compress(picture: Array, name: str, rng: Rng) -> Array:
    """Return (rows, columns, bytes) blocks, from one of the encoders that write a codec."""
    (height, width), codec = picture.shape[:2], name.removesuffix("be")
    form = ASTC[rng.choice([0, 0, 2, 4, 7, 11])] if name == "astc" else COMPRESSED[name]
    surface, packing = ispc.RGBASurface(picture.tobytes(), width, height), get_packing(form)
    if name == "astc":
        config = astc.ASTCConfig(astc.ASTCProfile.LDR, packing.across, packing.down, quality=10)
        image = astc.ASTCImage(astc.ASTCType.U8, width, height, data=picture.tobytes())
        data = astc.ASTCContext(config).compress(image, astc.ASTCSwizzle())
    elif name == "bc6h":
        light = ((picture / 255) ** 2.2 * rng.choice([1, 4])).astype(np.float16).tobytes()
        settings = ispc.BC6HEncSettings.from_profile("veryfast")
        data = ispc.compress_blocks_bc6h(
            ispc.RGBASurface(light, width, height, 8 * width), settings
        )
    elif name == "bc7" and rng.random() < 0.5:
        data = ispc.compress_blocks_bc7(surface, ispc.BC7EncSettings.from_profile("alpha_veryfast"))
    elif codec == "bc2" or (codec in ("bc1", "bc3") and rng.random() < 0.25):
        kind = {"bc1": "DXT1", "bc2": "DXT3", "bc3": "DXT5"}[codec]
        Image.fromarray(picture).save(file := io.BytesIO(), "DDS", pixel_format=kind)
        data = file.getvalue()[128:]
    elif codec in ("bc1", "bc3") and rng.random() < 0.5:
        data = getattr(ispc, f"compress_blocks_{codec}")(surface)
    else:
        data = getattr(etcpak, f"compress_{_ETCPAK.get(codec, codec)}")(
            picture.tobytes(), width, height
        )
    pairs = np.frombuffer(data, np.uint8).reshape(-1, 2)[:, :: -1 if packing.swapped else 1]
    return pairs.reshape(packing.rows(height), -1, packing.size)


def fit(examples: list[tuple[Array, Array]], path: Path) -> None:
    """Write the trees, and print how they do on a fifth of the buffers, left out of a first fit."""

    def grow(some: list[tuple[Array, Array]]) -> HistGradientBoostingClassifier:
        rows, right = (np.concatenate(each) for each in zip(*some, strict=True))
        settings = {"max_iter": 250, "learning_rate": 0.08, "l2_regularization": 2.0}
        return HistGradientBoostingClassifier(**settings, early_stopping=False, random_state=0).fit(
            rows, right
        )

    examples = [each for each in examples if len(each[1])]
    cut = len(examples) // 5
    first = grow(examples[cut:])
    odds = [(first.decision_function(rows), right) for rows, right in examples[:cut]]
    for least in (-4, -2.5, 0, 2):
        found = sum(right[own.argmax()] and own.max() > least for own, right in odds)
        false = sum(own.max() > least for own, right in odds if not right.any())
        textured = sum(right.any() for _, right in odds)
        print(f"above {least}: {found} of {textured} right, and {false} of {cut - textured} others")
    trees.export([grow(examples)], path, 0.0)
