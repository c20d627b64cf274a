"""Make machine code for loops: `python -m ungarble._compiled.compiler FOLDER [MODULE:NAME ...]`.

With no names it compiles all of the package's loops, on every core. `store.compile_loops` runs it.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from importlib import import_module, metadata
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numba
from llvmlite import binding as llvm
from numba import types
from numba.np.numpy_support import as_dtype

from ungarble._compiled import Loop
from ungarble._compiled.calling import OURS, Parameter
from ungarble._compiled.store import EXTENSIONS, SUFFIX, edition, processor
from ungarble._threads import cores

OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}
OPTIONS |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}  # `calling.py` needs neither
MOST_PROCESSES = 8  # each takes 400 MB, and more would only wait for the slowest loop


@cache
def dispatcher(loop: Loop) -> Any:
    return numba.njit(**OPTIONS)(loop.function)


@numba.extending.typeof_impl.register(Loop)
def _type_of_loop(loop: Loop, context: object) -> Any:
    return types.Dispatcher(dispatcher(loop))


def machine_code(loop: Loop) -> bytes:
    """A line of JSON with its symbol and the types of its results, and then an object file."""
    arguments = tuple(map(_numba_type, loop.parameters or ()))
    dispatcher(loop).compile(arguments)
    made = dispatcher(loop).overloads[arguments]
    header = {
        "symbol": made.fndesc.mangled_name,
        "results": [*_results(made.signature.return_type)],
    }
    machine = llvm.Target.from_default_triple().create_target_machine(processor(), opt=3, jit=True)
    module = llvm.parse_assembly(dispatcher(loop).inspect_llvm(arguments))
    for function in module.functions:
        if function.is_declaration and function.name.startswith(tuple(EXTENSIONS)):
            function.name = OURS + function.name
    return f"{json.dumps(header)}\n".encode() + machine.emit_object(module)


def _numba_type(parameter: Parameter) -> Any:
    """An array that is not declared as changed is read-only, which the compiler then enforces."""
    dtype, axes, changed = parameter
    number = numba.from_dtype(dtype)
    if not axes:
        return number
    return types.Array(number, axes, "C", readonly=not changed)


def _results(returned: Any) -> Iterator[tuple[str, int]]:
    if isinstance(returned, types.Tuple | types.UniTuple):
        if any(
            getattr(each, "bitwidth", 64) != 64 or each == types.bool_ for each in returned.types
        ):
            raise TypeError("a loop may return a tuple only of arrays and 64-bit numbers")
        yield from (each for part in returned.types for each in _results(part))
    elif isinstance(returned, types.Array):
        yield as_dtype(returned.dtype).str, returned.ndim
    elif returned != types.none:
        yield as_dtype(returned).str, 0


def all_loops() -> list[Loop]:
    """Those that Python calls, in any module of the package."""
    root = Path(__file__).parents[2]
    files = (path for path in root.glob("ungarble/**/*.py") if b"\n@compiled(" in path.read_bytes())
    modules = [import_module(".".join(f.relative_to(root).with_suffix("").parts)) for f in files]
    values = (value for module in modules for value in vars(module).values())
    loops = {each for each in values if isinstance(each, Loop) and each.parameters}
    return sorted(loops, key=lambda each: each.name)


def _write(folder: Path, name: str) -> None:
    loop = resolve_name(name)
    (folder / loop.digest).write_bytes(machine_code(loop))


def _copy_runtime(folder: Path) -> None:
    """Numba's EXTENSIONS, with the licences that they come under."""
    for name in EXTENSIONS.values():
        if not (copy := folder / f"{name.rpartition('.')[2]}{SUFFIX}").exists():
            shutil.copy(str(import_module(name).__file__), copy)
    for file in metadata.files("numba") or ():
        if file.name.startswith("LICENSE"):
            shutil.copy(file.locate(), folder / f"numba-{file.name}")


def main(folder: str, *names: str) -> None:
    (target := Path(folder, edition())).mkdir(parents=True, exist_ok=True)
    _copy_runtime(target)
    names = names or tuple(each.name for each in all_loops() if not (target / each.digest).exists())
    with ProcessPoolExecutor(min(cores(), MOST_PROCESSES, len(names) or 1)) as pool:
        list(pool.map(partial(_write, target), names))


if __name__ == "__main__":
    main(*sys.argv[1:])
