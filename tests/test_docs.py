import re
from pathlib import Path

import pytest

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
