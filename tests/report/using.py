"""What a user does with a page: open it, look at it, and run what it says."""

import base64
import html
import io
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ungarble.datasets import Hints
from ungarble.datasets.digests import spot_check
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Arguments, Findings
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.inspection import inspect_images
from ungarble.diagnosis.scan import open_inputs
from ungarble.execution.workers import Workers


def opened(page, path):
    page.goto(path.absolute().as_uri())
    page.wait_for_function("() => !document.querySelector('#command:not([data-ready])')")


def shown(images):
    """The pixels of a locator's images."""
    addresses = images.evaluate_all("(images) => images.map((image) => image.src)")
    files = (io.BytesIO(base64.b64decode(each.partition(",")[2])) for each in addresses)
    return np.array([Image.open(file).convert("RGB") for file in files])


def promised(card):
    """For each name on a card, the picture that the command is to write."""
    which = "first" if card.get_attribute("data-action") == "skip" else "last"
    figures = card.locator(".follows:visible").first
    names = figures.locator("figcaption").evaluate_all("(all) => all.map((e) => e.firstChild.data)")
    pictures = shown(figures.locator(f"img:{which}-child"))
    return dict(zip(map(str.strip, names), pictures, strict=True))


def first_command(path):
    """As a page has it before any script has run."""
    footer = Path(path).read_text(encoding="utf-8").partition("<footer")[2]
    return html.unescape(re.search(r"<code[^>]*>(.*?)</code>", footer, re.DOTALL)[1])


def command(page, language):
    if not (choice := page.locator(f"#command [value={language}]")).is_checked():
        choice.check()
    return page.locator("#command code").text_content()


def words(line):
    """The arguments that a real shell makes of a command."""
    if not shutil.which("bash"):
        pytest.skip("there is no bash on the PATH")
    script = f'ungarble() {{ printf "%s\\0" "$@"; }}\n{line}'
    return subprocess.check_output(["bash", "-c", script]).decode().split("\0")[:-1]


def executed(code, **names):
    exec(code, names)
    return names


def planted_findings(images, faults, **fields):
    """Findings made to order, from each group's name to its indices and its fault."""
    source, groups = open_inputs(images, None, Hints(), {})[0], []
    for name, (indices, fault) in faults.items():
        hypothesis = fault if isinstance(fault, Hypothesis) else Hypothesis(fault)
        stored = vars(inspect_images(source, np.array(indices), Workers(lambda *_: None)))
        stored = {key: value for key, value in stored.items() if key != "tags"}
        groups.append(Group(name, np.array(indices), hypothesis, **stored | fields))
    count = len(source.names)
    found = Findings(tuple(groups), source.names, np.ones(count), count, forms=source.forms)
    return replace(found, digest=spot_check(source), arguments=Arguments(images)).of(source)
