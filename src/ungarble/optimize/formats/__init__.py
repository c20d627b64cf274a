"""Problems from files. A reader takes what the file states, or refuses: it passes over nothing."""

from pathlib import Path

from ungarble._core import InputError
from ungarble._text import read_text
from ungarble.optimize.bisection import Bisection
from ungarble.optimize.formats.graphs import read_graph
from ungarble.optimize.formats.lp import read_lp
from ungarble.optimize.formats.mps import read_mps
from ungarble.optimize.formats.tsplib import read_tour
from ungarble.optimize.programs import Program
from ungarble.optimize.tours import Tour

MOST_BYTES = 100_000_000  # minutes of reading, and gigabytes of memory


def read_problem(path: Path) -> Program | Tour | Bisection:
    """The ending of the name gives the format. Any other file must be a list of edges."""
    suffix = path.suffix.lower()
    if suffix in (".gz", ".bz2", ".xz", ".zip"):
        raise InputError(f"{path} is compressed: unpack it first")
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of {MOST_BYTES // 10**6} MB")
    lines = read_text(path).splitlines()
    if suffix in (".lp", ".mps"):
        return (read_lp if suffix == ".lp" else read_mps)(path, lines)
    return read_tour(path, lines) if suffix in (".tsp", ".atsp") else read_graph(path, lines)
