"""Where a source lies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ungarble.datasets.local import LocalFile

_SUFFIX = re.compile(r"([-.]idx\d*(-\w+)?|\.\w+)(\.gz|\.bz2|\.xz)?$", re.IGNORECASE)
_SPELLINGS = {
    **{".jpeg": ".jpg", ".tiff": ".tif", ".hdf5": ".h5", ".hdf": ".h5", ".pq": ".parquet"},
    **{".tgz": ".tar.gz", ".tbz2": ".tar.bz2", ".txz": ".tar.xz"},
}


def is_url(address: str) -> bool:
    return bool(re.match(r"(\w+::)*[a-zA-Z][\w+.-]+://", address))


def anywhere(address: str) -> str:
    """A path or URL, as it is seen from any working folder."""
    return str(Path(address).absolute()) if address and not is_url(address) else address


def inside(container: str, name: str) -> str:
    return "/".join(filter(None, (container, name)))


def suffix_of(name: str) -> str:
    """What a name ends in, with any compression: `.png`, `.tar.gz`, `-idx3-ubyte.gz`."""
    return found[0] if (found := _SUFFIX.search(name)) else ""


def format_of(name: str) -> str:
    """A name's suffix, in one spelling."""
    suffix = re.sub(r"^[-.]idx[\w-]*", ".idx", suffix_of(name).lower())
    return _SPELLINGS.get(suffix, suffix)


def kind_of(name: str) -> str:
    """A name's suffix in one spelling, without its compression."""
    return re.sub(r"(?<=.)\.(gz|bz2|xz)$", "", format_of(name))


@dataclass(frozen=True)
class Origin:
    """The default is that of images in memory."""

    address: str = ""  # a path or a URL, as the user gave it
    name: str = ""  # the last step of that
    folder: bool = False
    paths: Sequence[Path] = ()  # all that must not be written to: it, and where its links lead
    file: LocalFile | None = None  # as it is stored, if a copy is a file of the same format

    @property
    def suffix(self) -> str:
        return "" if self.folder else suffix_of(self.name)

    @property
    def stem(self) -> str:
        return self.name.removesuffix(self.suffix)

    def absolute(self) -> "Origin":
        return replace(self, address=anywhere(self.address))

    def beside(self, name: str) -> Path:
        """A place for an output: next to the source, or for a URL, in the working folder."""
        if is_url(self.address):
            return Path(name)
        path = Path(self.address)
        return (path.resolve() if path.name in ("", "..") else path).with_name(name)

    def __str__(self) -> str:
        return self.address or "the images"
