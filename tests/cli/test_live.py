"""A terminal is shown that a command is at work, and nothing else is."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from importlib import import_module

import pytest
import typer

from ungarble.cli import MODULES, jobs

pty = pytest.importorskip("pty")

# The command, which first does `{work}`. `wait()` returns once the test has seen the
# line that it waits for, and has closed standard input.
SCRIPT = """
import sys, time, ungarble.cli, ungarble.cli.live as live, ungarble.cli.jobs as jobs
live.DELAY, live.INTERVAL, wait, run = {delay}, 0.01, sys.stdin.read, jobs.Job.run
def slowly(job, title, work):
    def both():
        progress = job.line.progress
        {work}
        return work()
    run(job, title, both)
jobs.Job.run = slowly
ungarble.cli.main()
"""
PROGRAM = "Maximize\n 21 x + 11 y\nSubject To\n 7 x + 4 y <= 13\nGeneral\n x y\nEnd\n"


@pytest.fixture
def solve(tmp_path):
    """Run `solve` with standard error on a terminal. Gives what that got, and standard output."""

    def solve(*words, work="wait()", until="Solving", delay=0.0, piped=True, file="a.lp"):
        (tmp_path / "a.lp").write_text(PROGRAM)
        screen, terminal = pty.openpty()
        command = [sys.executable, "-c", SCRIPT.format(work=work, delay=delay), "solve", file]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE if piped else terminal}
        with subprocess.Popen([*command, *words], stderr=terminal, cwd=tmp_path, **streams) as job:
            os.close(terminal)
            shown = b""
            with suppress(OSError):  # which is how Linux says that the command has gone
                while part := os.read(screen, 1 << 16):
                    if re.search(until.encode(), shown := shown + part):
                        job.stdin.close()
            os.close(screen)
            return shown.decode(), job.stdout and job.stdout.read().decode()

    return solve


def left_on_screen(shown):
    """The lines that remain, once each carriage return has had its effect."""
    lines = []
    for written in re.sub(r"\x1b\[[\d;]*m", "", shown).split("\n"):
        line = ""
        for part in written.split("\r"):
            line = part + line[len(part) :]
        lines.append(line.rstrip())
    return "\n".join(lines).splitlines()


@pytest.mark.slow
def test_the_line_spins_while_json_goes_to_a_pipe_and_then_leaves_no_trace(solve):
    shown, printed = solve("--json", "--report", "a.html", until="(?s)(Solving.*){3}")
    assert len(set(re.findall(r"\r(\S) 0:\d\d Solving", shown))) > 2
    assert "Writing the report" in shown
    assert (left_on_screen(shown), json.loads(printed)["objective"]) == ([], 33)


def test_a_counted_step_has_a_bar_and_no_output_is_garbled(solve):
    work = "progress('Counting', 500, 2000); wait(); print('a warning', file=sys.stderr)"
    shown, _ = solve(work=work, until="Counting", piped=False)
    assert re.search(r"Counting 500/2,000 (━{6}╌{18}|#{6}\.{18})", shown)
    warning, _, status, values = left_on_screen(shown)
    assert (warning, status.split(",")[0], values) == ("a warning", "optimal", "y = 3")


def test_an_error_stands_alone(solve):
    (line,) = left_on_screen(solve(file="missing.lp")[0])
    assert line.startswith("ungarble: ")


def test_a_command_that_ends_before_the_delay_draws_nothing(solve):
    shown, printed = solve(work="pass", delay=600)
    assert (shown, "optimal" in printed) == ("", True)


@pytest.mark.slow
def test_a_pipe_gets_no_line():
    script = SCRIPT.format(work="time.sleep(0.1)", delay=0)
    ended = subprocess.run([sys.executable, "-c", script, "demo", "gait"], capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")


@pytest.mark.parametrize("module", MODULES)
def test_every_command_runs_under_the_line(module, monkeypatch):
    titles = []
    monkeypatch.setattr(jobs.Job, "run", lambda job, title, work: titles.append(title))
    group = typer.main.get_group(import_module(f"ungarble.cli.{module}").app)
    commands = [each for each in (group, *group.commands.values()) if each.callback]
    for command in commands:
        absent = {p.name: () if p.multiple or p.nargs < 0 else None for p in command.params}
        with typer.Context(command):
            command.callback(**absent)
    assert len(titles) == len(commands) >= len(MODULES[module])
    assert MODULES[module] == ((group.name,) if group.name else tuple(group.commands))
