"""The expression that reads a raw buffer `x` with NumPy alone, or with the library of its codec."""

from dataclasses import replace

from ungarble.transforms.pixel_formats import Compressed, colours
from ungarble.transforms.protocol import substitute
from ungarble.transforms.raw_layout import RawLayout
from ungarble.transforms.text_mode import TextMode


def write_code(raw: RawLayout) -> str:
    """Return the expression for a reading. It gives several frames along a first axis."""
    if raw.text_mode:
        return substitute(write_code(replace(raw, text_mode=False)), TextMode().code())
    if raw.missing:
        filled = f"np.concatenate([x.ravel()[:{raw.end - raw.missing}], {_write_filler(raw)}])"
        return substitute(write_code(replace(raw, missing=0)), filled)
    if raw.palette:
        indices = write_code(raw.indices)
        if (bits := raw.form.bits("Y")) < 8:  # which were stretched to fill a byte
            indices = f"{indices} >> {8 - bits}"
        return f"{raw.palette.code()}.take({indices}, 0, mode='clip')"
    if raw.tiling:
        first, stored = raw.planes[0], f"x.ravel()[{raw.header or ''}:{raw.end}]"
        size = first.packing.block
        rows = raw.tiles.write_code(stored, first.stride // size, size)
        return substitute(write_code(replace(raw, tiling="", header=0)), rows)
    return _write_samples(raw)


def _write_filler(raw: RawLayout) -> str:
    planes = ", ".join(
        f"np.resize(np.resize(np.uint8({block}), {stride}), {size})"
        for block, stride, size in raw.list_blank_planes()
    )
    return f"np.concatenate([{planes}])[{raw.cut.start}:{raw.cut.stop}]"


def _write_samples(raw: RawLayout) -> str:
    frames = (raw.frames,) * (raw.frames > 1)
    stop = raw.header + raw.frames * raw.frame_bytes
    whole = f"x.ravel()[{raw.header or ''}:{stop}]"
    whole = f"np.resize({whole}, {stop - raw.header})" if stop > raw.end else whole
    whole += f".reshape({raw.frames}, -1)" * len(frames)
    names = ["".join(p.packing.components).replace("X", "").lower() for p in raw.planes]
    planes = []
    for plane in raw.planes:
        code = "frame" if len(names) > 1 else whole
        code += f"[..., {plane.start or ''}:{plane.stop}]" * (len(names) > 1 or any(raw.gaps))
        code += f".reshape{(*frames, plane.rows, plane.stride)}"
        planes.append(code + f"[..., :{plane.used}]" * (plane.used < plane.stride))
    (height, width, channels), first = raw.shape, raw.planes[0].packing
    if isinstance(first, Compressed):
        code = first.write_code(planes[0], raw.frames * raw.planes[0].rows * first.down, width)
        code += f".reshape({raw.frames}, {raw.planes[0].rows * first.down}, -1, {channels})" * len(
            frames
        )
        return code + f"[..., :{height}, :{width}, :]" * bool(
            height % first.down or width % first.across
        )
    words = (each.packing.word for each in raw.planes)
    planes = [
        x + f".view('{word}')" * (word != "u1") for x, word in zip(planes, words, strict=True)
    ]
    holder = {c: n for n, p in zip(names, raw.planes, strict=True) for c in p.packing.components}
    samples = {c: packing.code(c, holder[c]) for c, packing in raw.form.holders.items()}
    code = colours.picture_code(raw.form, samples, raw.size, raw.colours)
    if raw.planar and not raw.pixel_format:
        return f"np.moveaxis({planes[0]}.reshape{(*frames, channels, height, width)}, -3, -1)"
    if len(names) == 1 and first.is_plain and raw.form.model != "yuv":
        order = [first.components[name][0][0].word for name in raw.form.holders]
        pixel = first.words if raw.pixel_format else channels
        rows = f".reshape{(*frames, raw.planes[0].rows, raw.planes[0].stride)}"
        reshaped = f"{planes[0].removesuffix(rows)}.reshape{(*frames, height, width, pixel)}"
        code = reshaped if pixel > 1 else planes[0]
        return code + f"[..., {order}]" * (order != list(range(first.words)))
    code = f"(lambda {', '.join(names)}: {code})({', '.join(planes)})"
    return f"(lambda frame: {code})({whole})" if len(names) > 1 else code
