"""Pipelines drawn at random, written with the real libraries as their users write them."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CLIP = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
PRELUDE = """
import cv2, torch
import torch.nn.functional as F

def tensor(x, function):
    y = function(torch.from_numpy(np.atleast_3d(x).astype("f4") / 255).permute(2, 0, 1)[None])
    y = y[0].permute(1, 2, 0).squeeze(2).numpy() * 255
    return y if x.dtype.kind == "f" else y.round().clip(0, 255).astype("u1")
"""


def pil(x, function):
    return np.asarray(function(Image.fromarray(np.ascontiguousarray(x))))


def jpeg(image, **options):
    image.save(file := io.BytesIO(), "JPEG", **options)
    return Image.open(file)


def marked(image, alpha):
    """With a translucent mark near the bottom right corner."""
    mark = Image.new("RGBA", (48, 24))
    ImageDraw.Draw(mark).ellipse((0, 0, 47, 23), (250, 40, 90, alpha))
    ImageDraw.Draw(mark).rectangle((14, 8, 33, 15), (255, 255, 255, alpha))
    image = image.copy()
    image.paste(mark.convert(image.mode), (image.width - 56, image.height - 30), mark)
    return image


def compiled(lines):
    """A function of one image, from lines that each assign to `x` and may use `h` and `w`."""
    body = "".join(f"    h, w = x.shape[:2]\n    {line}\n" for line in lines)
    names = {"np": np, "Image": Image, "ImageFilter": ImageFilter, "ImageOps": ImageOps}
    names |= {"ImageEnhance": ImageEnhance, "pil": pil, "jpeg": jpeg, "marked": marked}
    prelude = PRELUDE if "tensor(" in body else "import cv2"
    exec(f"{prelude}\ndef pipeline(x):\n{body}    return np.ascontiguousarray(x)", names)
    return names["pipeline"]


class Drawing:
    """Draws the lines of one pipeline. Each method gives one stage."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.side = self.pick(128, 160, 192, 224, 224, 224, 256, 299, 320)
        self.floats = self.grey = False

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def library(self, **options):
        """Pillow cannot take floats."""
        return self.pick(
            *(v for k, v in options.items() if not (k.startswith("pil") and self.floats))
        )

    def resized(self, height, width):
        pillow = self.pick("BILINEAR", "BILINEAR", "BICUBIC", "LANCZOS", "NEAREST", "BOX")
        opencv = self.pick("LINEAR", "LINEAR", "AREA", "CUBIC", "NEAREST", "LANCZOS4")
        torch = self.pick(
            *("'bilinear'", "'bilinear', antialias=True", "'bicubic', antialias=True", "'area'"),
            *("'bicubic'", "'nearest'", "'bilinear', align_corners=True"),
        )
        return self.library(
            pil=f"x = pil(x, lambda i: i.resize(({width}, {height}), Image.{pillow}))",
            cv=f"x = cv2.resize(x, ({width}, {height}), interpolation=cv2.INTER_{opencv})",
            torch=f"x = tensor(x, lambda t: F.interpolate(t, ({height}, {width}), mode={torch}))",
        )

    def cropped(self, n):
        start = self.pick("({} - {}) // 2", "int(round(({} - {}) / 2))")
        return f"t, l = {start.format('h', n)}, {start.format('w', n)}; x = x[t:t + {n}, l:l + {n}]"

    def padded(self, n):
        fill = self.pick(0, 114, 114, 128, 255)
        corner = self.pick(*[f"({n} - h) // 2, ({n} - w) // 2"] * 3, "0, 0")
        border = f"t, {n} - h - t, l, {n} - w - l, cv2.BORDER_CONSTANT, value=({fill},) * 3"
        return f"t, l = {corner}; x = cv2.copyMakeBorder(x, {border})"

    def sizing(self):
        """One stage or two, as functions that write them."""
        n, whole = self.side, self.pick("int", "round")
        larger = self.pick(n + 32, n + 32, n + 8, n)

        def side(rule, length):
            return lambda: self.resized(*(f"{whole}({v} * {length} / {rule}(h, w))" for v in "hw"))

        square = (
            "s = min(h, w); x = x[(h - s) // 2:(h - s) // 2 + s, (w - s) // 2:(w - s) // 2 + s]"
        )
        options = (
            *[[lambda: self.resized(n, self.pick(n, n, n + 64))]] * 3,
            *[[side("min", larger), lambda: self.cropped(n)]] * 3,
            *[[side("max", n), lambda: self.padded(n)]] * 2,
            [lambda: self.resized(n + 32, n + 32), lambda: self.cropped(n)],
            [lambda: self.cropped(240), lambda: self.resized(n, n)],
            [lambda: square, lambda: self.resized(n, n)],
            [side("min", n)],
            [side("max", n)],
            [lambda: self.resized("h // 2", "w // 2")],
            [lambda: self.cropped(min(n, 224))],
            [],
        )
        return self.pick(*options)

    def flip(self):
        return self.pick("x = x[:, ::-1]", "x = x[:, ::-1]", "x = x[::-1]", "x = np.rot90(x)")

    def warp(self):
        angle = self.pick(-30, -12.5, 5, 10, 15, 23.7, 45)
        pillow, flag = self.pick("BILINEAR", "BICUBIC", "NEAREST"), self.pick(1, 2)
        affine = (np.eye(2, 3) + self.rng.uniform(-1, 1, (2, 3)) * (0.15, 0.15, 12)).round(2)
        bend = self.rng.uniform(-4e-4, 4e-4, 2).round(5).tolist()
        centre = self.pick("(w / 2, h / 2)", "(w // 2, h // 2)", "((w - 1) / 2, (h - 1) / 2)")
        moves = self.rng.integers(-20, 21, (4, 2)).tolist()
        corners = "np.float32([[0, 0], [w, 0], [w, h], [0, h]])"
        return self.library(
            pil=f"x = pil(x, lambda i: i.rotate({angle}, Image.{pillow}))",
            pil2=f"x = pil(x, lambda i: i.rotate({angle}, Image.{pillow}, fillcolor='gray'))",
            pil3=f"x = pil(x, lambda i: i.transform(i.size, 0, {affine.ravel().tolist()}, 2))",
            cv=f"x = cv2.warpAffine(x, cv2.getRotationMatrix2D({centre}, {angle}, 1), (w, h))",
            cv2=f"x = cv2.warpAffine(x, np.array({affine.tolist()}), (w, h), flags={flag})",
            cv3=f"x = cv2.warpPerspective(x, np.array({[*affine.tolist(), [*bend, 1]]}), (w, h))",
            cv4=f"c = {corners}; m = cv2.getPerspectiveTransform(c, c + np.float32({moves})); "
            "x = cv2.warpPerspective(x, m, (w, h))",
        )

    def colour(self):
        mix = (np.eye(3) * 0.8 + self.rng.uniform(-0.1, 0.2, (3, 3))).round(2).tolist()
        kept = "" if self.floats else self.pick(".round()", "") + ".clip(0, 255).astype('u1')"
        bt709 = "[[.1826, .6142, .062], [-.1006, -.3386, .4392], [.4392, -.3989, -.0403]]"
        line = self.library(
            bgr="x = x[..., ::-1]",
            bgr2="x = cv2.cvtColor(x, cv2.COLOR_RGB2BGR)",
            bgr3="x = x[..., [2, 1, 0]]",
            pil="x = pil(x, lambda i: i.convert('L'))",
            grey=f"x = cv2.cvtColor(x, cv2.COLOR_{self.pick('RGB', 'BGR')}2GRAY)",
            pil2=f"x = cv2.cvtColor(x, cv2.COLOR_RGB2{self.pick('YUV', 'YCrCb')})",
            pil3="x = pil(x, lambda i: i.convert('YCbCr'))",
            pil4=f"x = pil(x, lambda i: ImageEnhance.Color(i).enhance({self.pick(0.5, 1.4)}))",
            mix=f"x = (x @ np.array({mix}).T){kept}",
            yuv=f"x = (x @ np.array({bt709}).T + (16, 128, 128)){kept}",
        )
        self.grey = "'L'" in line or "GRAY" in line
        return line + "; x = x.astype('f4')" * self.floats

    def tone(self):
        kept = (
            ".astype('f4')"
            if self.floats
            else self.pick(".round()", "") + ".clip(0, 255).astype('u1')"
        )
        gamma = (
            f"x = (255 * (x.clip(0) / 255) ** ({self.pick(2.2, '1 / 2.2', 0.8, 1.5, 0.6)})){kept}"
        )
        return self.pick(gamma, gamma, f"x = (x * {self.pick(0.98, 0.8, 1.2)}){kept}")

    def filter(self):
        sigma, taps = self.pick(0.5, 0.8, 1, 1.3, 1.5, 2), self.pick(3, 5, 5, 7)
        weights = f"torch.softmax(-0.5 * ((torch.arange({taps}) - {taps // 2}) / {sigma}) ** 2, 0)"
        padded = f"F.pad(t, ({taps // 2},) * 4, mode='reflect').transpose(0, 1)"
        return self.library(
            pil=f"x = pil(x, lambda i: i.filter(ImageFilter.GaussianBlur({sigma})))",
            pil2=f"x = pil(x, lambda i: i.filter(ImageFilter.BoxBlur({taps // 2})))",
            pil3="x = pil(x, lambda i: i.filter(ImageFilter.SHARPEN))",
            pil4=f"x = pil(x, lambda i: i.filter(ImageFilter.UnsharpMask({sigma + 1}, 120, 3)))",
            cv=f"x = cv2.GaussianBlur(x, ({taps}, {taps}), {self.pick(sigma, 0)})",
            cv1=f"x = cv2.GaussianBlur(x, (0, 0), {sigma})",
            cv2=f"x = cv2.blur(x, ({taps}, {taps}))",
            cv3="x = cv2.filter2D(x, -1, np.float32([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]))",
            cv4=f"x = cv2.addWeighted(x, 1.5, cv2.GaussianBlur(x, (0, 0), {sigma + 1}), -0.5, 0)",
            torch=f"k = {weights}; k = torch.outer(k, k)[None, None]; "
            f"x = tensor(x, lambda t: F.conv2d({padded}, k).transpose(0, 1))",
        )

    def compression(self):
        quality = self.pick(30, 50, 60, 72, 75, 80, 85, 90, 95)
        return self.pick(
            f"x = pil(x, lambda i: jpeg(i, quality={quality}))",
            f"x = pil(x, lambda i: jpeg(i, quality={quality}, subsampling={self.pick(0, 1)}))",
            f"x = cv2.imdecode(cv2.imencode('.jpg', x, [1, {quality}])[1], -1)",
        )

    def overlay(self):
        noise = "np.random.default_rng(1).integers(-12, 13, (40, 50, *x.shape[2:]))"
        return self.pick(
            f"x = pil(x, lambda i: marked(i, {self.pick(77, 128, 200)}))",
            f"x = x.copy(); x[10:50, 20:70] = (x[10:50, 20:70] + {noise}).clip(0, 255)",
        )

    def values(self):
        own = self.rng.uniform((0.3, 0.15), (0.6, 0.3), (3, 2)).T.round(3).tolist()
        mean, deviation = self.pick(IMAGENET, IMAGENET, CLIP, own, ((0.5,), (0.5,)), ((0,), (1,)))
        mean, deviation = (each[: 1 if self.grey else 3] for each in (mean, deviation))
        line = f"x = (x.astype('f4') / 255 - np.float32({mean})) / np.float32({deviation})"
        return line + self.pick("", *["; x = np.atleast_3d(x).transpose(2, 0, 1)"] * 2)

    def lines(self):
        """Two to five stages. Those of the middle come in any order."""
        count, stages = int(self.rng.integers(2, 6)), list(self.sizing())
        ending = [self.values] * (self.rng.random() < 0.6 and len(stages) < count)
        middle = [
            self.flip,
            self.warp,
            self.colour,
            self.tone,
            self.filter,
            self.compression,
            self.overlay,
        ]
        odds = np.array([2, 2, 4, 2, 4, 2, 1]) / 17
        extra = [
            middle[k] for k in self.rng.choice(7, count - len(stages) - len(ending), False, odds)
        ]
        for stage in (each for each in extra if each != self.overlay):
            stages.insert(self.rng.integers(len(stages) + 1), stage)
        stages += [self.overlay] * (self.overlay in extra)
        # Some are tensors from one stage on, and are never rounded again.
        bytes_only = [
            k for k, each in enumerate(stages) if each in (self.compression, self.overlay)
        ]
        floats_at = int(self.rng.integers(max(bytes_only, default=-1) + 1, len(stages) + 1))
        floats_at = floats_at if ending and self.rng.random() < 0.4 else None
        lines = []
        for k, stage in enumerate([*stages, *ending]):
            self.floats |= k == floats_at
            lines.append("x = x.astype('f4'); " * (k == floats_at) + stage())
        return lines
