"""A printed command reaches its program with the arguments that were meant."""

import json
import shutil
import subprocess
import sys

import pytest

from ungarble._shell import detect_shell, join_command, quote_word

WORDS = ["plain", "two words", "it's", "it\u2019s", "$HOME", "%PATH%", "a&b|c", "(1)", "a,b;c", "`"]
WORDS += ["C:\\My photos\\1.png", "@x", "#x", "~", "*", "1kb", "007", "-a.b", "640x480", "é", "^"]
ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"


@pytest.mark.parametrize(
    ("platform", "variables", "shell"),
    [
        ("linux", {"PROMPT": "%~"}, "posix"),
        ("darwin", {}, "posix"),
        ("win32", {"MSYSTEM": "MINGW64"}, "posix"),
        ("win32", {"PROMPT": "$P$G"}, "cmd"),
        ("win32", {}, "powershell"),
    ],
)
def test_the_shell_is_known_by_its_variables(platform, variables, shell):
    assert detect_shell(platform, variables) == shell


@pytest.mark.parametrize(
    ("word", "powershell", "cmd"),
    [
        ("C:\\photos\\a-1.png", "C:\\photos\\a-1.png", "C:\\photos\\a-1.png"),
        ("it's here", "'it''s here'", '"it\'s here"'),
        ("my photos\\", "'my photos\\'", '"my photos\\\\"'),
        ("50%PATH%", "'50%PATH%'", '"50"^%"PATH"^%""'),
        ('a"&b', "'a\"&b'", '"a""&b"'),
        ("", "''", '""'),
    ],
)
def test_words_are_quoted_for_windows(word, powershell, cmd):
    assert (quote_word(word, "powershell"), quote_word(word, "cmd")) == (powershell, cmd)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shell", "program"), [("posix", "bash"), ("powershell", "pwsh"), ("cmd", "cmd")]
)
def test_a_real_shell_passes_the_words_on(shell, program, tmp_path):
    if not shutil.which(program) or (shell == "posix" and sys.platform == "win32"):
        pytest.skip(f"{program} is not a shell of this machine")
    words = [*WORDS, "line\nend"] if shell == "posix" else WORDS
    line = join_command([sys.executable, "-c", ECHO, *words], shell)
    commands = {
        "posix": [program, "-c", line],
        "powershell": [program, "-NoProfile", "-Command", f"& {line}"],
        "cmd": f'{program} /s /c "{line}"',
    }
    assert json.loads(subprocess.check_output(commands[shell], cwd=tmp_path)) == words
