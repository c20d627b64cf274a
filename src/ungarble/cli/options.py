"""The options that commands share, singly and in sets."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from typer import Argument, Option

Source = Annotated[str, Argument(help="An image, a folder, or a container; a path or a URL.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a file or an earlier output.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a report.")]
Shape = Annotated[str | None, Option(metavar="HxW[xC]", help="Of flat rows or a raw buffer.")]
Axes = Annotated[str | None, Option(metavar="nhwc|btchw|hwc|...", help="An array's axes.")]


class Shared(NamedTuple):
    """Marks a parameter that stands for a set of options: those of `build`, which makes it."""

    build: Callable[..., Any]
    without: tuple[str, ...] = ()

    @property
    def options(self) -> list[Parameter]:
        return [p for p in signature(self.build).parameters.values() if p.name not in self.without]


def spread(declared: Signature, function: Callable[..., None]) -> Callable[..., None]:
    """A function of the `declared` keywords as Typer needs it, with each set's options in place."""
    parameters, sets = [], {}
    for name, parameter in declared.parameters.items():
        mark = getattr(parameter.annotation, "__metadata__", [None])[0]
        if isinstance(mark, Shared):
            sets[name] = mark.build, (options := mark.options)
            parameters += options
        else:
            parameters.append(parameter)

    def command(**given: Any) -> None:
        for name, (build, options) in sets.items():
            given[name] = build(**{each.name: given.pop(each.name) for each in options})
        function(**given)

    flat = Signature([each.replace(kind=Parameter.KEYWORD_ONLY) for each in parameters])
    command.__name__, command.__doc__ = function.__name__, function.__doc__
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    vars(command)["__signature__"] = flat
    return command


def _scan_keywords(
    reference: Annotated[
        str | None, Option(metavar="CLEAN", help="Clean images to compare with.")
    ] = None,
    like: Annotated[
        Path | None,
        Option(metavar="INTACT.jpg", help="A file from the same camera, for a lost JPEG header."),
    ] = None,
    shape: Shape = None,
    axes: Axes = None,
    raw: Annotated[
        bool, Option("--raw", help="Take each file for a bare buffer of samples.")
    ] = False,
    dtype: Annotated[
        str | None, Option(metavar="T", help="A raw buffer's type, such as '>u2'.")
    ] = None,
    pixel_format: Annotated[
        str | None, Option(metavar="NAME", help="A raw buffer's, such as nv12.")
    ] = None,
    offset: Annotated[
        int | None, Option(metavar="BYTES", help="Where a raw buffer's picture starts.")
    ] = None,
    stride: Annotated[
        int | None, Option(metavar="BYTES", help="From one of its rows to the next.")
    ] = None,
    frames: Annotated[int | None, Option(metavar="N", help="The number of its frames.")] = None,
    tiling: Annotated[
        str | None, Option(metavar="NAME", help="Its tiling, such as linear, morton or xxyyy.")
    ] = None,
    palette: Annotated[
        Path | None, Option(metavar="FILE", help="The colours, if its samples are indices.")
    ] = None,
    method: Annotated[
        Literal["growth", "spectral"], Option(help="How to recover a permutation.")
    ] = "growth",
    vision: Annotated[
        bool | None,
        Option(
            "--vision/--no-vision",
            help="Look for turns and false colours with a pretrained backbone. "
            "On if it is installed.",
        ),
    ] = None,
    backbone: Annotated[
        Path | None, Option(metavar="DIR", help="Load it from here, not the hub.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Scan on this Dask cluster.")
    ] = None,
) -> dict[str, Any]:
    return {
        "reference": reference,
        "like": like,
        "shape": shape,
        "axes": axes,
        "raw": raw,
        "dtype": dtype,
        "pixel_format": pixel_format,
        "offset": offset,
        "stride": stride,
        "frames": frames,
        "tiling": tiling,
        "palette": palette,
        "method": method,
        "vision": vision if vision is False else backbone or vision,
        "scheduler": scheduler,
    }


ScanOptions = Annotated[dict[str, Any], Shared(_scan_keywords)]
ViewOptions = Annotated[
    dict[str, Any], Shared(_scan_keywords, without=("reference", "axes", "method", "scheduler"))
]
