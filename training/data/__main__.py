"""Report which data sources are missing, or differ from the manifest.

The data folder is the one that UNGARBLE_DATA names. The exit status is 1 unless all match.
"""

import argparse
import textwrap
import zipfile
from pathlib import Path

from training.data import data_folder, debian
from training.data.manifest import SOURCES, Source, checksum, files_of, installed_version


def find_problem(source: Source, folder: Path) -> str:
    """Say how the data at hand departs from the manifest. The answer is empty if it matches."""
    if source.packages:
        return _package_problem(source.packages)
    path = _find_in_hub_cache(source.hub) if source.hub else folder / source.path
    if path is None:
        return "missing: it is not in the Hugging Face cache, and is downloaded on first use"
    if not path.exists():
        return f"missing: there is no {path}"
    try:
        found = checksum(source, path)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        return f"differs: {path} cannot be read ({error})"
    if found == source.sha256:
        return ""
    if listed := {row["file"] for row in source.listing()}:
        present = files_of(source, path).keys()
        changes = {"lacks": sorted(listed - present), "has unlisted": sorted(present - listed)}
        said = [
            f"it {verb} {', '.join(names[:3])} ({len(names)} in all)"
            for verb, names in changes.items()
            if names
        ]
        if said:
            return f"differs: {'; '.join(said)}"
    return f"differs: its checksum is {found}"


def _package_problem(packages: dict[str, str]) -> str:
    found = {name: installed_version(name) for name in packages}
    if absent := [name for name in packages if not found[name]]:
        return f"missing: install {' and '.join(absent)}"
    others = [f"{k} is {found[k]}, not {v}" for k, v in packages.items() if found[k] != v]
    return f"differs: {'; '.join(others)}" if others else ""


def _find_in_hub_cache(address: str) -> Path | None:
    if not installed_version("huggingface-hub"):
        return None
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(*address.rsplit("/", 1))
    return Path(cached) if isinstance(cached, str) else None


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.data", description=__doc__)
    parser.add_argument("names", nargs="*", help="sources of the manifest (default: all)")
    parser.add_argument(
        "--fetch", action="store_true", help="first download the missing Debian packages (1.3 GB)"
    )
    options = parser.parse_intermixed_args(arguments)
    if unknown := [name for name in options.names if name not in SOURCES]:
        parser.error(f"{unknown[0]!r} is not in training/data/sources.toml")
    folder, matching = data_folder(), 0
    sources = [SOURCES[name] for name in options.names or SOURCES]
    for source in sources:
        if options.fetch and source.debian and not (folder / source.path).exists():
            debian.fetch(source.name, folder / source.path)
        problem = find_problem(source, folder)
        matching += not problem
        print(f"{source.name} ({', '.join(source.roles)}): {problem or 'matches'}", flush=True)
        if problem:
            for line in (f"Origin: {source.origin}", f"Layout: {source.layout}"):
                # An address must stay in one piece.
                lines = textwrap.wrap(line, 96, break_on_hyphens=False, break_long_words=False)
                print(textwrap.indent("\n".join(lines), "    "))
    print(f"\n{matching} of {len(sources)} sources match the manifest.")
    return int(matching < len(sources))


if __name__ == "__main__":
    raise SystemExit(main())
