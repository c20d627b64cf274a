"""Quote the commands that are printed for the user to copy.

On Windows they are quoted for PowerShell, unless the program was started from cmd.exe or from a
POSIX shell such as Git Bash. Everywhere else they are quoted for a POSIX shell.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from typing import Literal

Shell = Literal["posix", "powershell", "cmd"]

_PLAIN_ON_WINDOWS = re.compile(r"[\w./:\\=+-]+", re.ASCII)
# PowerShell splits an option such as -a.b or -a:b, and may respell a number such as 1kb or 0x10.
_PARSED_BY_POWERSHELL = re.compile(r"-.*[.:]|[+.-]?\d(?!\d*$)")
_POWERSHELL_QUOTES = "'\u2018\u2019\u201a\u201b"  # it takes the curly ones for plain ones


def detect_shell(platform: str = sys.platform, variables: Mapping[str, str] = os.environ) -> Shell:
    """Tell which shell started this program, from the variables that each one sets."""
    if platform != "win32" or "MSYSTEM" in variables:
        return "posix"
    # cmd.exe always sets PROMPT, and PowerShell does not.
    return "cmd" if "PROMPT" in variables else "powershell"


def join_command(words: Iterable[object], shell: Shell | None = None) -> str:
    """Join a program's name and its arguments into one line, for the user's shell by default."""
    return " ".join(quote_word(str(word), shell) for word in words)


def quote_word(word: str, shell: Shell | None = None) -> str:
    """Quote one argument, so that the shell passes it on unchanged.

    cmd.exe has no way to write a line end, which no file name on Windows can hold either.
    """
    shell = shell or detect_shell()
    if shell == "posix":
        return shlex.quote(word) if word.isprintable() else _escape_bytes(word)
    plain = _PLAIN_ON_WINDOWS.fullmatch(word)
    if shell == "cmd":
        return word if plain else _quote_for_cmd(word)
    if plain and not _PARSED_BY_POWERSHELL.match(word):
        return word
    return "'" + re.sub(f"[{_POWERSHELL_QUOTES}]", r"\g<0>\g<0>", word) + "'"


def _escape_bytes(word: str) -> str:
    """Write a word that holds a line end or the like in escapes, so that it survives copying."""
    parts = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in "'\\!" else f"\\x{byte:02x}"
        for byte in os.fsencode(word)
    )
    return f"$'{''.join(parts)}'"


def _quote_for_cmd(word: str) -> str:
    """Quote for both cmd.exe and the C runtime, which splits the line into arguments.

    A percent sign is expanded even within quotes, so it is escaped between two quoted parts.
    """
    parts = (re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", part) for part in word.split("%"))
    return "^%".join(f'"{part}"' for part in parts)
