"""Put an object file into memory that can be run, and tie it to the C functions that it calls.

LLVM can do so anywhere, but takes 170 MB on disk. So on x86-64 Linux, where images of whole
environments are shipped, it is done here: the code refers to everything by its full address.
"""

import ctypes
import mmap
import platform
import struct
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

WITHOUT_LLVM = (sys.platform, platform.machine()) == ("linux", "x86_64")  # as in pyproject.toml
# From the ELF specification: kinds of section, a flag of one, a kind of relocation.
PROGRAM, SYMBOLS, RELOCATIONS, IN_MEMORY, ADDRESS = 1, 2, 4, 2, 1

_loaded: list[object] = []  # code must live as long as the process


class _Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    target: int
    alignment: int
    entry_size: int


def load(object_file: bytes, symbol: str, helpers: Mapping[str, int]) -> int:
    """The address of a function in it. Other names are the `helpers`, or else the process's own."""
    return (_load_elf if WITHOUT_LLVM else _load_by_llvm)(object_file, symbol, helpers)


def _load_elf(data: bytes, symbol: str, helpers: Mapping[str, int]) -> int:
    start, count = struct.unpack_from("<Q12xH", data, 40)
    table = struct.iter_unpack("<2I4Q2I2Q", data[start : start + 64 * count])
    sections = [*map(_Section._make, table)]

    def body(section: _Section) -> bytes:
        return data[section.offset : section.offset + section.size]

    image, places = bytearray(8), {}  # a blank word first, for variables that are never set
    for number, section in enumerate(sections):
        if section.kind == PROGRAM and section.flags & IN_MEMORY:
            image += bytes(-len(image) % section.alignment)
            places[number] = len(image)
            image += body(section)
    memory = mmap.mmap(-1, len(image), mmap.MAP_PRIVATE)
    base, process = ctypes.addressof(ctypes.c_char.from_buffer(memory)), ctypes.CDLL(None)

    (symbols,) = (each for each in sections if each.kind == SYMBOLS)
    text, names, addresses = body(sections[symbols.link]), [], []
    for at, home, value in struct.iter_unpack("<I2xHQ8x", body(symbols)):
        names.append(name := text[at : text.index(0, at)].decode())
        if home or not name:
            addresses.append(base + (places[home] + value if home in places else 0))
        else:
            addresses.append(helpers.get(name) or _address_of(process[name]))

    for section in (
        each for each in sections if each.kind == RELOCATIONS and each.target in places
    ):
        for at, kind, number, addend in struct.iter_unpack("<Q2Iq", body(section)):
            if kind != ADDRESS:
                raise OSError(f"the machine code has a relocation of kind {kind}")
            struct.pack_into("<Q", image, places[section.target] + at, addresses[number] + addend)
    memory.write(image)
    span = ctypes.c_void_p(base), ctypes.c_size_t(len(image))
    if process.mprotect(*span, mmap.PROT_READ | mmap.PROT_EXEC):
        raise OSError("this system does not let a process run machine code that it has loaded")
    _loaded.append(memory)
    return addresses[names.index(symbol)]


def _address_of(function: Any) -> int:
    return ctypes.c_void_p.from_buffer(function).value or 0


def _load_by_llvm(data: bytes, symbol: str, helpers: Mapping[str, int]) -> int:
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for name, address in helpers.items():
        llvm.add_symbol(name, address)
    machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(data))
    engine.finalize_object()
    address = engine.get_function_address(symbol)
    engine.detach()  # so that it is never freed
    return address
