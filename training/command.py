"""The command line that the benchmarks and the training share."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any


def parse(
    parser: argparse.ArgumentParser, parts: Sequence[Callable[..., Any]]
) -> argparse.Namespace:
    """Parse the command line. The result has `tiny`, and the chosen functions as `parts`."""
    names = [part.__name__ for part in parts]
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument(
        "--tiny", action="store_true", help="only check that it runs, on a little bundled data"
    )
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.parts if name not in names]:
        parser.error(f"{unknown[0]!r} is none of {', '.join(names)}")
    options.parts = [part for part in parts if part.__name__ in (options.parts or names)]
    return options
