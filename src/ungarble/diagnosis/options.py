"""The keywords of `repair` and `apply`, for their overloads to name."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypedDict

from ungarble._core import PathLike, Progress
from ungarble.datasets import Images
from ungarble.diagnosis.hypothesis import Method


class _Common(TypedDict, total=False):
    shape: str | Sequence[int] | None
    axes: str | None
    limit: int | None
    overwrite: bool
    progress: Progress


class _Scanning(_Common, total=False):
    reference: Images | None
    like: PathLike | None
    raw: bool
    dtype: str | None
    pixel_format: str | None
    offset: int | None
    stride: int | None
    frames: int | None
    tiling: str | None
    palette: PathLike | None
    method: Method
    vision: bool | PathLike | None
    scheduler: str | None


class RepairOptions(_Scanning, total=False):
    """All but `out`, on which the type of the result depends."""

    only: Iterable[str]
    skip: Iterable[str]
    accept: Iterable[str]
    rival: Mapping[str, int] | None
    annotations: Literal["move", "stay"] | Mapping[str, str] | None
    orient: Mapping[str, str] | None
    known: Mapping[str, Images] | None


class ApplyOptions(_Common, total=False):
    """All but `out` and `undo`, on which the type of the result depends."""

    annotations: Literal["move", "stay"] | None
