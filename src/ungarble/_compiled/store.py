"""Where a loop's machine code is found: in the package, in the user's cache, or by compiling."""

import logging
import os
import platform
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib import import_module, machinery, metadata, util
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import InputError

BUILT = Path(__file__).with_name("built")  # filled by hatch_build.py
FORMAT = 1  # of the files, and of the options that they are compiled with
EXTENSIONS = {"numba_": "numba._helperlib", "NRT_": "numba.core.runtime._nrt_python"}
"""The two small parts of Numba that loops need as they run, by the prefix of their functions."""
SUFFIX = machinery.EXTENSION_SUFFIXES[0]  # which names the Python and the system


@cache
def processor() -> str:
    """LLVM's name for a whole family, so that an install can be copied to another machine."""
    simd: Any = np.show_config("dicts")["SIMD Extensions"]
    features = {*simd.get("baseline", ()), *simd.get("found", ())}
    return "x86-64-v3" if "X86_V3" in features or {"AVX2", "FMA3"} <= features else "generic"


def edition() -> str:
    """A folder's name for all that machine code depends on, besides the loop itself."""
    return f"{FORMAT}-{SUFFIX.split('.')[1]}-{platform.machine()}-{processor()}"


def extension(name: str) -> Any:
    """One of the EXTENSIONS: the copy that came with the package, or else Numba's own."""
    stem = name.rpartition(".")[2]
    if not (copy := BUILT / edition() / f"{stem}{SUFFIX}").exists():
        return import_module(name)
    spec: Any = util.spec_from_file_location(f"{__package__}.{stem}", copy)
    return util.module_from_spec(spec)


def machine_code(name: str, digest: str) -> bytes:
    """It is compiled now only if the loop has been edited, or was built for another processor."""
    with suppress(FileNotFoundError):
        return (BUILT / edition() / digest).read_bytes()
    if not util.find_spec("numba"):
        advice = "install it again on this machine, or install numba beside it"
        raise InputError(f"ungarble was not built for {edition()}: {advice}")
    import platformdirs

    cached = (
        platformdirs.user_cache_path("ungarble") / edition() / metadata.version("numba") / digest
    )
    with suppress(OSError):
        return cached.read_bytes()
    logging.getLogger("ungarble").info("Compiling %s, once for this machine", name)
    with tempfile.TemporaryDirectory() as scratch:
        compile_loops(Path(scratch), [name])
        code = Path(scratch, edition(), digest).read_bytes()
    with suppress(OSError):  # there may be nowhere to write: then each run compiles anew
        _keep(code, cached)
    return code


def compile_loops(folder: Path, names: list[str]) -> None:
    """Run the compiler in a process of its own, so that no settings for Numba reach it."""
    settings = {
        **{key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")},
        **{"NUMBA_CPU_NAME": processor(), "NUMBA_CPU_FEATURES": ""},
        **{"NUMBA_DISABLE_INTEL_SVML": "1", "PYTHONPATH": os.pathsep.join(sys.path)},
    }
    command = [sys.executable, "-P", "-m", f"{__package__}.compiler", str(folder), *names]
    subprocess.run(command, env=settings, stdin=subprocess.DEVNULL, check=True)


def _keep(code: bytes, path: Path) -> None:
    """Write it whole or not at all, since another process may be reading."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(code)
    Path(file.name).replace(path)
