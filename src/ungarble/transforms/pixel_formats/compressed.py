"""The block-compressed formats of GPUs. Libraries decode them, and nothing here encodes them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import imagecodecs
import numpy as np
import texture2ddecoder

from ungarble._core import Array, InputError
from ungarble.transforms.pixel_formats.format import PixelFormat
from ungarble.transforms.pixel_formats.packing import Packing

FOOTPRINTS = "4x4 5x4 5x5 6x5 6x6 8x5 8x6 8x8 10x5 10x6 10x8 10x10 12x10 12x12"  # of ASTC
_ETC = {"etc1": "decode_etc1", "etc2_rgb": "decode_etc2", "etc2_rgba": "decode_etc2a8"}
_BCN_CHANNELS = {4: (), 5: (2,), 6: (3,)}  # that imagecodecs gives, if not four


@dataclass(frozen=True)
class Compressed(Packing):
    """Blocks of `size` bytes, each of which holds `down` rows of `across` pixels.

    `fields` are those of a decoded pixel. `swapped` says that the bytes of each pair are exchanged,
    as on the Xbox 360.
    """

    codec: str = ""
    size: int = 16
    swapped: bool = False

    @cached_property
    def block(self) -> int:
        return self.size

    @cached_property
    def layout(self) -> object:
        return self

    def steps(self, name: str) -> tuple[int, int]:
        return 1, 1

    def decode(self, rows: Array) -> Array:
        """Decode (rows, bytes) of whole blocks to (height, width, channels)."""
        height, width = len(rows) * self.down, rows.shape[1] // self.size * self.across
        data = (rows.reshape(-1, 2)[:, ::-1] if self.swapped else rows).tobytes()
        if self.codec in _ETC:
            decoded = getattr(texture2ddecoder, _ETC[self.codec])(data, width, height)
            bgra = np.frombuffer(decoded, np.uint8).reshape(height, width, 4)
            return bgra[..., [2, 1, 0, 3][: len(self.components)]]
        if self.codec == "astc":
            return self._decode_astc(data, height, width)
        number = int(self.codec[2])
        shape = (height, width, *_BCN_CHANNELS.get(number, (4,)))
        pixels = np.asarray(imagecodecs.bcn_decode(data, number, shape=shape))
        if number == 4:
            return np.dstack([pixels] * 3)
        return np.pad(pixels, ((0, 0), (0, 0), (0, 1))) if number == 5 else pixels

    def _decode_astc(self, data: bytes, height: int, width: int) -> Array:
        """Use the reference decoder, which is safe on invalid blocks."""
        import astc_encoder as astc  # which takes long to load

        config = astc.ASTCConfig(astc.ASTCProfile.LDR, self.across, self.down)
        image = astc.ASTCImage(astc.ASTCType.U8, width, height)
        astc.ASTCContext(config).decompress(data, image, astc.ASTCSwizzle())
        return np.frombuffer(image.data or b"", np.uint8).reshape(height, width, 4)

    def write_code(self, rows: str, height: int, width: int) -> str:
        """Return `decode` as an expression, for rows of blocks that cover this size."""
        height, width = height + -height % self.down, width + -width % self.across
        data = f"{rows}{'.reshape(-1, 2)[:, ::-1]' * self.swapped}.tobytes()"
        if self.codec in _ETC:
            decoded = f"texture2ddecoder.{_ETC[self.codec]}({data}, {width}, {height})"
            order = [2, 1, 0, 3][: len(self.components)]
            return f"np.frombuffer({decoded}, 'u1').reshape({height}, {width}, 4)[..., {order}]"
        if self.codec == "astc":
            config = f"astc.ASTCConfig(astc.ASTCProfile.LDR, {self.across}, {self.down})"
            image = f"astc.ASTCImage(astc.ASTCType.U8, {width}, {height})"
            decoded = f"astc.ASTCContext({config}).decompress({data}, {image}, astc.ASTCSwizzle())"
            return f"np.frombuffer({decoded}.data, 'u1').reshape({height}, {width}, 4)"
        number = int(self.codec[2])
        shape = (height, width, *_BCN_CHANNELS.get(number, (4,)))
        code = f"imagecodecs.bcn_decode({data}, {number}, shape={shape})"
        forms = {4: f"np.dstack([{code}] * 3)", 5: f"np.pad({code}, ((0, 0), (0, 0), (0, 1)))"}
        return forms.get(number, code)

    def unpack(self, rows: Array) -> dict[str, Array]:
        pixels = self.decode(rows.reshape(-1, rows.shape[-1]))
        pixels = pixels.reshape(*rows.shape[:-2], -1, *pixels.shape[1:])
        return dict(zip(self.components, np.moveaxis(pixels, -1, 0), strict=True))

    def pack(self, planes: Mapping[str, Array], height: int, width: int) -> Array:
        raise InputError(f"{self.codec} is read, but not written")


def list_compressed_formats() -> Iterator[PixelFormat]:
    """Yield the rows of the table. Of those that can give the same picture, the usual is first."""
    rgb, rgba = "R8 G8 B8", "R8 G8 B8 A8"

    def make(
        name: str, fields: str, size: int, codec: str = "", swapped: bool = False
    ) -> PixelFormat:
        across, down = map(int, name[5:].split("x")) if codec == "astc" else (4, 4)
        word = "<f2" if "16" in fields else "u1"
        packing = Compressed(fields, word, False, across, down, False, codec or name, size, swapped)
        return PixelFormat(name, (packing,), ffmpeg=False)

    for name, size in (("bc1", 8), ("bc3", 16), ("bc2", 16)):
        yield make(name, rgba, size)
        yield make(f"{name}be", rgba, size, name, swapped=True)
    yield from (make("bc4", rgb, 8), make("bc5", rgb, 16), make("bc6h", "R16 G16 B16", 16))
    yield from (make("bc7", rgba, 16), make("etc1", rgb, 8), make("etc2_rgb", rgb, 8))
    yield make("etc2_rgba", rgba, 16)
    yield from (make(f"astc_{each}", rgba, 16, "astc") for each in FOOTPRINTS.split())
