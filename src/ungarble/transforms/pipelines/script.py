"""The source of a module that does what some stages do, with their own libraries."""

import base64
import io
import re
import textwrap
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ungarble._core import Array, printable

# What code may use without setting it up, and the line that each needs, in the order of isort.
IMPORTS = (
    {name: f"import {name}" for name in ("base64", "io", "math", "zlib")},
    {
        "cv2": "import cv2",
        "np": "import numpy as np",
        "torch": "import torch",
        "F": "import torch.nn.functional as F",
        **{
            name: f"from PIL import {name}"
            for name in ("Image", "ImageEnhance", "ImageFilter", "ImageOps")
        },
        "ndimage": "from scipy import ndimage",
    },
)
HELPERS = {
    "to_tensor": """\
def to_tensor(x):
    return torch.from_numpy(np.atleast_3d(x).astype(np.float32)).permute(2, 0, 1)[None]""",
    "to_array": """\
def to_array(tensor):
    return tensor[0].permute(1, 2, 0).squeeze(2).numpy()""",
    "unpack": """\
def unpack(text):
    return np.load(io.BytesIO(zlib.decompress(base64.b64decode(text))))""",
}
WIDTH = 96


class Step(NamedTuple):
    """A paragraph of a script: what it does, its lines, and the arrays that they name."""

    words: str
    code: str
    tables: Mapping[str, Array]


def module(steps: Sequence[Step]) -> str:
    """The source of a module that defines `pipeline(x)`."""
    paragraphs = [f"{_comment(step.words)}\n{step.code}" for step in steps]
    opening = [] if steps and "exif_transpose" in steps[0].code else ["x = np.asarray(x)"]
    body = "\n\n".join([*opening, *paragraphs, "return np.ascontiguousarray(x)"])
    summary = '"""Take a Pillow image, or its array, through the fitted pipeline."""'
    parts = ["def pipeline(x):\n" + textwrap.indent(f"{summary}\n{body}", "    ")]
    parts += [_table(name, each) for step in steps for name, each in step.tables.items()]
    parts[1:1] = [source for name, source in HELPERS.items() if f"{name}(" in "".join(parts)]
    used = set(re.findall(r"\b(\w+)\.", re.sub(r'(?s)#[^\n]*|""".*?"""', "", "\n".join(parts))))
    groups = (_joined(line for name, line in group.items() if name in used) for group in IMPORTS)
    return "\n\n\n".join(["\n\n".join(filter(None, groups)), *parts]) + "\n"


def _comment(words: str) -> str:
    sentence = printable(f"{words[:1].upper()}{words[1:]}.")
    return textwrap.fill(sentence, WIDTH, initial_indent="# ", subsequent_indent="# ")


def _joined(imports: Iterable[str]) -> str:
    return re.sub(
        r"(?<=PIL import )(?s:.*)",
        lambda m: m[0].replace("\nfrom PIL import", ","),
        "\n".join(imports),
    )


def _table(name: str, values: Array) -> str:
    np.save(file := io.BytesIO(), values)
    text = base64.b64encode(zlib.compress(file.getvalue())).decode()
    lines = "\n".join(text[start : start + WIDTH] for start in range(0, len(text), WIDTH))
    return f'{name} = unpack("""\n{lines}\n""")'
