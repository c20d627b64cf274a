"""Every public name says what it takes and gives, with an example that holds."""

import dataclasses
import doctest
import inspect
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import ungarble

PACKAGES = ("", ".devices", ".motion", ".optimize", ".recognition", ".report", ".transforms")
PUBLIC = {
    f"{package.__name__}.{name}": (package, getattr(package, name))
    for package in (import_module(f"ungarble{each}") for each in PACKAGES)
    for name in package.__all__
}
REFERENCE = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")
SHOWN = set(re.findall(r"`(?:\w+\.)?(\w+)", REFERENCE))
TRAINED = ("ungarble.devices.train", "ungarble.devices.Classifier")  # slow, and need torch


def section(thing, title):
    """The text under a heading of a thing's own docstring."""
    text = inspect.cleandoc(thing.__doc__ or "")
    found = re.search(rf"^{title}:\n((?: +.*\n?)+)", text, re.MULTILINE)
    return found[1] if found else ""


def described(thing, title):
    """The names that have words under a heading. Several may share an entry."""
    entries = re.findall(r"^ {4}(\w+(?:, \w+)*):(?: |\n {8})\S", section(thing, title), re.M)
    return {name for entry in entries for name in entry.split(", ")}


def lacks(thing):
    """What is wrong with a docstring. A field that has `repr=False` is for internal use."""
    text = thing.__doc__ or ""
    checks = {"a summary": re.match(r"\S.*\.\n", text), "an example": section(thing, "Example")}
    if inspect.isclass(thing):
        title, names = "Attributes", getattr(thing, "_fields", ())
        internal = set()
        if dataclasses.is_dataclass(thing):
            names = [each.name for each in dataclasses.fields(thing)]
            internal = {each.name for each in dataclasses.fields(thing) if not each.repr}
    else:
        signature, title, internal = inspect.signature(thing), "Args", set()
        names = signature.parameters
        if signature.return_annotation not in (None, "None"):
            checks["Returns"] = section(thing, "Returns")
    wrong = (described(thing, title) ^ set(names)) - internal
    return [what for what, there in checks.items() if not there] + sorted(wrong)


def test_what_a_docstring_lacks_is_noticed():
    def function(told, untold, wordless) -> int:
        """Do a thing.

        Args:
            told: Its meaning.
            wordless:
            gone: It is no parameter any more.
        """

    assert lacks(function) == ["an example", "Returns", "gone", "untold", "wordless"]


def test_every_public_name_has_its_parameters_its_result_and_an_example():
    assert {name: lacks(thing) for name, (_, thing) in PUBLIC.items() if lacks(thing)} == {}


def test_every_method_that_the_reference_shows_has_a_docstring():
    members = {
        f"{name}.{key}": inspect.getdoc(getattr(thing, key))
        for name, (package, thing) in PUBLIC.items()
        if inspect.isclass(thing) and package is not ungarble.transforms
        for key, member in vars(thing).items()
        if key in SHOWN
        and (inspect.isfunction(member) or isinstance(member, property | cached_property))
    }
    assert "ungarble.Findings.to_dataframe" in members
    assert [name for name, text in members.items() if not text] == []


def test_every_type_that_a_public_function_returns_is_public():
    returned = {
        word
        for _, thing in PUBLIC.values()
        if inspect.isfunction(thing)
        for word in re.findall(r"ungarble[\w.]*\.(\w+)", str(thing.__annotations__["return"]))
    }
    assert {"Findings", "Device"} <= returned <= {name.split(".")[-1] for name in PUBLIC}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in TRAINED)) for name in PUBLIC]
)
def test_the_example_holds(name, tmp_path, monkeypatch):
    """It is given `np`, `ungarble`, and the public names of its own package."""
    package, thing = PUBLIC[name]
    if name in TRAINED:
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "ungarble": ungarble} | {k: getattr(package, k) for k in package.__all__}
    runner, failures = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS), []
    for test in doctest.DocTestFinder().find(thing, name, globs=names):
        runner.run(test, out=failures.append)
    assert runner.tries
    assert not failures, "".join(failures)
