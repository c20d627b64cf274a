import re
from pathlib import Path

import pytest
from PIL import Image
from skimage import data

import ungarble

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.stem)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs_and_its_assertions_hold(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "assert " in code
    exec(code, {})


@pytest.mark.parametrize("package", ["", "devices", "recognition", "motion", "optimize", "report"])
def test_the_reference_names_all_that_is_public(package):
    named = set(re.findall(r"`(\w+)", (ROOT / "docs" / "python.md").read_text(encoding="utf-8")))
    assert set((getattr(ungarble, package) if package else ungarble).__all__) <= named


def test_the_readme_shows_what_the_commands_give(run):
    garbled, repaired = (ROOT / "docs" / f"{name}.png" for name in ("garbled", "repaired"))
    shown = re.findall(r"```console\n(.*?)```", PAGES[0].read_text(encoding="utf-8"), re.DOTALL)[0]
    printed = " ".join(run("scan", garbled, status=1).split())
    for line in (line for line in shown.splitlines() if not line.startswith("$")):
        assert " ".join(line.split()) in printed
    run("repair", garbled, "-o", "cat.png")
    cat = Image.fromarray(data.chelsea()).resize((360, 240), Image.LANCZOS)
    assert Image.open("cat.png").tobytes() == Image.open(repaired).tobytes() == cat.tobytes()
