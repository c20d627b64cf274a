"""Where a loop's machine code is found: in the package, in the user's cache, or by compiling."""

import logging
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

BUILT = Path(__file__).with_name("built")  # filled by hatch_build.py
FORMAT = 1  # of the files, and of the options that they are compiled with
LEVEL_3 = ("avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe")


@cache
def processor() -> str:
    """LLVM's name for a whole family, so that an install can be copied to another machine."""
    from llvmlite import binding as llvm

    is_x86 = llvm.get_process_triple().startswith("x86_64")
    features = llvm.get_host_cpu_features() if is_x86 else {}
    return "x86-64-v3" if all(features.get(each) for each in LEVEL_3) else "generic"


@cache
def edition() -> str:
    """A folder's name for all that machine code depends on, besides the loop itself."""
    from llvmlite import binding as llvm

    system = "-".join(llvm.get_process_triple().split("-")[::2]).rstrip("0123456789.")
    return f"{FORMAT}-numba{metadata.version('numba')}-{system}-{processor()}"


def machine_code(name: str, digest: str) -> bytes:
    """It is compiled now only if the package was built for another Python, Numba or processor."""
    with suppress(FileNotFoundError):
        return (BUILT / edition() / digest).read_bytes()
    import platformdirs

    cached = platformdirs.user_cache_path("ungarble") / edition() / digest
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
