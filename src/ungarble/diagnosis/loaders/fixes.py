"""Write a fix as an expression in `x`, one image of the type that the user's data set returns."""

import ast
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble.datasets.items import leaves
from ungarble.datasets.samples import Split
from ungarble.diagnosis.loaders.pictures import Picture
from ungarble.diagnosis.loaders.scales import Scale
from ungarble.transforms import substitute

PORTABLE = {"ravel", "reshape", "shape", "swapaxes"}  # which mean the same in NumPy and PyTorch


def holds_tensors(split: Split) -> bool:
    """Test whether a data set returns tensors. A loader makes tensors of arrays as well."""
    given = getattr(split.given, "dataset", split.given)
    with suppress(Exception):  # the data set's own code may raise anything
        key = split.samples[0].key
        item = split.first_item if key is None else given[key]
        images = [x for _, x in leaves(item) if len(getattr(x, "shape", ())) > 1]
        return hasattr(max(images, key=lambda x: np.prod(x.shape)), "detach")
    return False


def adapt_code(code: str, is_tensor: bool) -> str:
    """Turn an expression for a NumPy array into one for a tensor, unless it serves both."""
    nodes = list(ast.walk(ast.parse(code)))
    is_portable = all(node.attr in PORTABLE for node in nodes if isinstance(node, ast.Attribute))
    is_portable &= not any(isinstance(node, ast.BinOp) for node in nodes)
    indexed = (node.value for node in nodes if isinstance(node, ast.Subscript))
    is_portable &= all(isinstance(node, ast.Attribute) for node in indexed)
    if is_portable or not is_tensor:
        return code
    return substitute("torch.from_numpy(x.copy())", substitute(code, "x.numpy()"))


@dataclass(frozen=True)
class Writer:
    """It writes code for images that are stored like `example`."""

    example: Picture
    is_tensor: bool

    def rescale(self, found: Scale, wanted: Scale, reverse: bool = False) -> str:
        """Map one scale to another, perhaps with the channels in the reverse order."""
        order, code = slice(None, None, -1 if reverse else 1), "x"
        gain = wanted.span / found.span[order]
        offset = wanted.black - gain * found.black[order]
        if reverse:
            axis = self.example.axes.index("c")
            code = f"x.flip({axis})" if self.is_tensor else f"np.flip(x, {axis}).copy()"
        if self.example.dtype.kind != "f" and found != wanted:
            code += ".float()" if self.is_tensor else ".astype('float32')"
        if np.allclose(gain, 1 / 255):
            code += " / 255"
        elif not np.allclose(gain, 1):
            code += f" * {self._spell(gain)}"
        if not np.allclose(offset / wanted.span, 0, atol=1e-7):
            code += f" + {self._spell(offset)}"
        return code.replace("+ -", "- ")

    def _spell(self, numbers: Array) -> str:
        """Write one number, or an array that has one for each channel."""
        words = [f"{each:.8g}" for each in numbers]
        if len({*words}) == 1:
            return words[0]
        listed = f"[{', '.join(words)}]"
        array = f"torch.tensor({listed})" if self.is_tensor else f"np.float32({listed})"
        return array + "[:, None, None]" * self.example.axes.startswith("c")
