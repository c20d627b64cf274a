"""Every pixel format that is read and written. Of those that look alike, the commoner is first."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from ungarble._core import InputError
from ungarble.transforms.pixel_formats.aliases import ALIASES, MOSAICS
from ungarble.transforms.pixel_formats.compressed import list_compressed_formats
from ungarble.transforms.pixel_formats.format import PixelFormat
from ungarble.transforms.pixel_formats.packing import Packing

ENDS = {"le": "<", "be": ">"}
TEXTURE_NAMES = {"dxt1": "bc1", "dxt3": "bc2", "dxt5": "bc3", "bc6": "bc6h", "etc2": "etc2_rgb"}


def _single(name: str, fields: str, word: str = "u1", *, ffmpeg: bool = True) -> PixelFormat:
    return PixelFormat(name, (Packing(fields, word),), ffmpeg=ffmpeg)


def _each(letters: str, bits: int) -> str:
    return " ".join(f"{letter}{bits}" for letter in letters.upper().replace("0", "X"))


def _grey() -> Iterator[PixelFormat]:
    yield _single("gray", "Y8")
    yield _single("ya8", "Y8 A8")
    yield _single("int8", "Y8", "i1", ffmpeg=False)
    for end, mark in ENDS.items():
        for depth in (16, 10, 12, 14):
            yield replace(_single(f"gray{depth}{end}", "Y16", f"{mark}u2"), depth=depth)
        yield _single(f"ya16{end}", "Y16 A16", f"{mark}u2")
        yield _single(f"gray32{end}", "Y32", f"{mark}u4")
        for bits in (16, 32):
            yield _single(f"int{bits}{end}", f"Y{bits}", f"{mark}i{bits // 8}", ffmpeg=False)
        for bits in (16, 32, 64):
            yield _single(f"grayf{bits}{end}", f"Y{bits}", f"{mark}f{bits // 8}", ffmpeg=bits < 64)


def _shallow() -> Iterator[PixelFormat]:
    """Those of printers, electronic paper and small displays."""
    yield _single("monob", "Y1 " * 8)
    yield replace(_single("monow", "Y1 " * 8), inverted=True)
    for bits, lowest_first in itertools.product((1, 2, 4), (False, True)):
        if bits > 1 or lowest_first:
            packing = Packing(f"Y{bits} " * (8 // bits), lowest_first=lowest_first)
            yield PixelFormat(f"gray{bits}{'_lsb' * lowest_first}", (packing,), ffmpeg=False)
    for name, lowest_first in (("pages", True), ("pages_msb", False)):
        packing = Packing("Y1 " * 8, lowest_first=lowest_first, upright=True)
        yield PixelFormat(name, (packing,), ffmpeg=False)


def _rgb() -> Iterator[PixelFormat]:
    for order in ("rgb", "bgr"):
        yield _single(f"{order}24", _each(order, 8))
        for name in (f"{order}a", f"a{order}", f"{order}0", f"0{order}"):
            yield _single(name, _each(name, 8))
        first, last = order[0].upper(), order[2].upper()
        for end, mark in ENDS.items():
            yield _single(f"{order}565{end}", f"{first}5 G6 {last}5", f"{mark}u2")
            yield _single(f"{order}555{end}", f"X1 {_each(order, 5)}", f"{mark}u2")
            yield _single(f"{order}444{end}", f"X4 {_each(order, 4)}", f"{mark}u2")
            yield _single(f"x2{order}10{end}", f"X2 {_each(order, 10)}", f"{mark}u4")
            yield _single(f"{order}48{end}", _each(order, 16), f"{mark}u2")
            yield _single(f"{order}a64{end}", _each(f"{order}a", 16), f"{mark}u2")
    for (end, mark), name, bits in itertools.product(ENDS.items(), ("rgb", "rgba"), (16, 32, 64)):
        yield _single(
            f"{name}f{bits}{end}", _each(name, bits), f"{mark}f{bits // 8}", ffmpeg=bits < 64
        )
    words = {"": "u1"} | {f"16{end}": f"{mark}u2" for end, mark in ENDS.items()}
    words |= {f"f32{end}": f"{mark}f4" for end, mark in ENDS.items()} | {"f64le": "<f8"}
    for order, (suffix, word) in itertools.product(("rgb", "bgr", "gbr", "rgba"), words.items()):
        planes = tuple(Packing(_each(letter, 8 * int(word[-1])), word) for letter in order)
        yield PixelFormat(f"{order}p{suffix}", planes, ffmpeg=order == "gbr" and word != "<f8")


def _textures() -> Iterator[PixelFormat]:
    """Yield the small formats of textures. A name gives the fields from the highest bit on."""
    for (end, mark), order in itertools.product(ENDS.items(), ("rgb", "bgr")):
        for name, fields in {
            f"{order}a4444": _each(f"{order}a", 4),
            f"a{order}4444": _each(f"a{order}", 4),
            f"{order}a5551": f"{_each(order, 5)} A1",
            f"a{order}1555": f"A1 {_each(order, 5)}",
        }.items():
            yield _single(f"{name}{end}", fields, f"{mark}u2", ffmpeg=False)
    yield _single("rgb332", "R3 G3 B2", ffmpeg=False)
    yield _single("bgr233", "B2 G3 R3", ffmpeg=False)


def _yuv() -> Iterator[PixelFormat]:
    semi_planar = {"420": ("nv12", "nv21"), "422": ("nv16", "NV61"), "444": ("nv24", "nv42")}
    for sampling, (across, down) in {"420": (2, 2), "422": (2, 1), "444": (1, 1)}.items():

        def planes(
            word: str, *chroma: str, steps: tuple[int, int] = (across, down)
        ) -> tuple[Packing, ...]:
            bits = 8 * int(word[-1])
            rest = (Packing(_each(each, bits), word, False, *steps) for each in chroma)
            return Packing(f"Y{bits}", word), *rest

        yield PixelFormat(f"yuv{sampling}p", planes("u1", "u", "v"))
        yield PixelFormat(f"YVU{sampling}", planes("u1", "v", "u"), ffmpeg=False)
        for name, chroma in zip(semi_planar[sampling], ("uv", "vu"), strict=True):
            yield PixelFormat(name, planes("u1", chroma), ffmpeg=name.islower())
        for (end, mark), depth in itertools.product(ENDS.items(), (16, 10, 12)):
            yield PixelFormat(f"yuv{sampling}p{depth}{end}", planes(f"{mark}u2", "u", "v"), depth)
            name = f"p{sampling[2]}{depth}{end}"
            yield PixelFormat(name, planes(f"{mark}u2", "uv"), depth, high=True)
    for order in ("yuyv", "uyvy", "yvyu"):
        yield _single(f"{order}422", _each(order, 8))
    yield _single("VYUY", _each("vyuy", 8), ffmpeg=False)
    yield _single("YUV24", _each("yuv", 8), ffmpeg=False)
    for name, order in (("vuya", "vuya"), ("vuyx", "vuy0"), ("ayuv", "ayuv")):
        yield _single(name, _each(order, 8))
    for depth in (16, 10, 12):
        yield replace(_single(f"y2{depth}le", _each("yuyv", 16), "<u2"), depth=depth, high=True)
    yield _single("xv30le", "X2 V10 Y10 U10", "<u4")
    yield _single("ayuv64le", _each("ayuv", 16), "<u2")
    v210 = "U10 Y10 V10 X2 Y10 U10 Y10 X2 V10 Y10 U10 X2 Y10 V10 Y10 X2"
    yield PixelFormat("v210", (Packing(v210, "<u4", lowest_first=True),), ffmpeg=False)


def _sensor_packings() -> Iterator[tuple[str, str, Packing]]:
    """Each packing, with its name for grey and a pattern for the name of a mosaic."""
    for bits, count in ((10, 4), (12, 2), (14, 4)):
        high = [f"Y{k}:{bits - 1}-{bits - 8}" for k in range(count)]
        low = [f"Y{k}:{bits - 9}-0" for k in range(count)]
        yield f"Y{bits}P", f"S{{0}}{bits}P", Packing(" ".join(high + low), lowest_first=True)
        stream = f"Y{bits} " * count
        yield f"Mono{bits}p", f"Bayer{{1}}{bits}p", Packing(stream, lowest_first=True)
        yield f"Y{bits}BPACK", f"S{{0}}{bits}BPACK", Packing(stream)
        if bits < 14:
            gap = f"X{12 - bits}" * (bits < 12)
            packing = Packing(f"{high[0]} {low[0]} {gap} {low[1]} {gap} {high[1]}", "u1", True)
            yield f"Mono{bits}Packed", f"Bayer{{1}}{bits}Packed", packing


def _sensors() -> Iterator[PixelFormat]:
    for name, _, packing in _sensor_packings():
        yield PixelFormat(name, (packing,), ffmpeg=False)
    for mosaic in MOSAICS:
        names = mosaic.upper(), mosaic[:2].upper()
        rows = [_single(f"bayer_{mosaic}8", "Y8")]
        rows += [
            _single(f"bayer_{mosaic}16{end}", "Y16", f"{mark}u2") for end, mark in ENDS.items()
        ]
        for depth in (10, 12, 14):
            rows.append(
                replace(_single(f"S{names[0]}{depth}", "Y16", "<u2", ffmpeg=False), depth=depth)
            )
        for _, pattern, packing in _sensor_packings():
            rows.append(PixelFormat(pattern.format(*names), (packing,), ffmpeg=False))
        yield from (replace(row, mosaic=mosaic) for row in rows)


def _arrays() -> Iterator[PixelFormat]:
    """The other types that an array may have. No device writes them."""
    kinds = [("int", 8), ("int", 16), ("int", 32), ("int", 64), ("uint", 32), ("uint", 64)]
    for (kind, bits), (end, mark) in itertools.product(kinds, ENDS.items()):
        name = f"{kind}{bits}{end * (bits > 8)}"
        word = f"{mark * (bits > 8)}{kind[0]}{bits // 8}"
        if bits == 64:
            yield _single(name, "Y64", word, ffmpeg=False)
        for order in ("rgb", "bgr", "rgba", "bgra"):
            yield _single(f"{order}_{name}", _each(order, bits), word, ffmpeg=False)
            planes = tuple(Packing(_each(letter, bits), word) for letter in order)
            yield PixelFormat(f"{order}p_{name}", planes, ffmpeg=False)


def _rare() -> Iterator[PixelFormat]:
    """Yield the formats that are read when they are named, but are not searched for."""
    words = {"xyuv4444": "X4 Y4 U4 V4", "YUV555": "X1 Y5 U5 V5", "YUV565": "Y5 U6 V5"}
    for name, fields in words.items():
        yield _single(name, fields, "<u2", ffmpeg=False)
    yield _single("pal8", "Y8", ffmpeg=False)
    for name, lowest_first in (("pal4", False), ("pal4_lsb", True)):
        yield PixelFormat(name, (Packing("Y4 Y4", lowest_first=lowest_first),), ffmpeg=False)
    orders = {"XYUV32": "xyuv", "YUVA32": "yuva", "YUVX32": "yuvx", "YUV8_UYV": "uyv"}
    for name, order in orders.items():
        yield _single(name, _each(order, 8), ffmpeg=False)


_FAMILIES = (_grey, _rgb, _textures, _yuv, _sensors, _shallow)
FORMATS = {each.name: each for rows in _FAMILIES for each in rows()}
TEXTURES = {each.name for each in _textures()}
COMPRESSED = {each.name: each for each in list_compressed_formats()}
ARRAYS = {each.name: each for each in _arrays()}
RARE = {each.name: each for each in _rare()}
_NAMED = FORMATS | COMPRESSED | ARRAYS | RARE

_BY_NAME = {name.lower(): form for name, form in _NAMED.items()}
_BY_NAME |= {alias: _BY_NAME[name.lower()] for alias, name in ALIASES.items()}
_BY_NAME |= {alias: _NAMED[name] for alias, name in TEXTURE_NAMES.items()}
_BY_NAME |= {name[:-2]: form for name, form in FORMATS.items() if name.endswith("le")}


def known_as(word: str) -> PixelFormat | None:
    return _BY_NAME.get(word.lower())


def pixel_format(name: str) -> PixelFormat:
    """Return the format with this name, in any case."""
    if name in ("rgb8", "bgr8"):
        raise InputError(
            f"{name} is one byte a pixel in FFmpeg, and three in GenICam: give "
            f"{'rgb332' if name == 'rgb8' else 'bgr233'} for one, or {name[:3]}24 for three"
        )
    if found := known_as(name):
        return found
    prefixed = [each + name.upper() for each in ("V4L2_PIX_FMT_", "DRM_FORMAT_")]
    if options := [each for each in prefixed if known_as(each)]:
        raise InputError(
            f"libraries differ on the layout of {name}: give {' or '.join(options)} if that is "
            "meant, or else the order of the bytes in memory, such as bgra"
        )
    examples = "nv12, yuv420p, yuyv422, rgb565le, bgra, bayer_rggb8 or SRGGB10P"
    raise InputError(f"no pixel format is called {name!r}: give one such as {examples}")


@cache
def twin(given: PixelFormat) -> PixelFormat | None:
    """The format that has red for blue, or U for V."""
    swap = str.maketrans("RBUVrb", "BRVUbr")
    planes = tuple(replace(plane, fields=plane.fields.translate(swap)) for plane in given.planes)
    alike = _by_storage().get((planes, given.mosaic.translate(swap), given.depth, given.high), [])
    return next((each for each in alike if each is not given and given.model != "grey"), None)


@cache
def _by_storage() -> dict[object, list[PixelFormat]]:
    alike: dict[object, list[PixelFormat]] = {}
    for each in _NAMED.values():
        alike.setdefault((each.planes, each.mosaic, each.depth, each.high), []).append(each)
    return alike
