"""The one command that carries all of a page's decisions, for a shell and for Python.

Everything is quoted here. The page's script only joins the pieces, as `Spelling.join` does.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ungarble._display import LANGUAGE
from ungarble._shell import join_command, quote_word
from ungarble.datasets.origin import anywhere
from ungarble.diagnosis.findings.results import Findings
from ungarble.report.decisions import Decision, symmetry_tables
from ungarble.report.page import CommandBar
from ungarble.report.variables import variable_of

KEYWORDS = ("skip", "accept", "rival", "orient", "annotations")


@dataclass(frozen=True)
class Spelling:
    """How a language writes the call of `repair`."""

    start: str
    idle_start: str  # for a repair of nothing, whose output may be of another kind
    options: Mapping[str, tuple[str, str, str]]  # what stands before, between and after the groups
    values: Mapping[str, tuple[str, str]]  # what stands before and after a group's value
    overwrite: str  # empty if nothing is written
    end: str
    quote: Callable[[str], str]

    def items(self, decisions: Iterable[Decision]) -> dict[str, list[str]]:
        """For each option, the groups that need it."""
        items: dict[str, list[str]] = {keyword: [] for keyword in KEYWORDS}
        for decision in decisions:
            for keyword, value in _requests(decision):
                name = self.quote(decision.group.name)
                items[keyword].append(name + (value and value.join(self.values[keyword])))
        return items

    def join(self, decisions: Sequence[Decision]) -> str:
        items = self.items(decisions)
        options = (
            before + between.join(items[keyword]) + after
            for keyword, (before, between, after) in self.options.items()
            if items[keyword]
        )
        start = self.start if any(each.accepted for each in decisions) else self.idle_start
        return start + "".join(options) + self.end

    def as_json(self, changing: Sequence[Decision], fixed: Sequence[Decision]) -> dict[str, Any]:
        pieces = {name: value for name, value in vars(self).items() if name != "quote"}
        names = [self.quote(each.group.name) for each in changing]
        return pieces | {"names": names, "fixed": self.items(fixed)}


def _requests(decision: Decision) -> Iterator[tuple[str, str]]:
    """The options that a group needs, each with its value."""
    suspected = bool(decision.group.caveat)
    if decision.accepted == suspected:
        yield ("accept" if suspected else "skip"), ""
    if decision.accepted and decision.rival:
        yield "rival", str(decision.rival)
    if decision.accepted and (word := decision.orientations[decision.answers]):
        yield "orient", word
    if decision.action in ("move", "stay"):
        yield "annotations", decision.action


def runs_anywhere(findings: Findings) -> Findings:
    """The findings with absolute paths, since a page is read far from the scan's working folder."""

    def absolute(value: Any) -> Any:
        return anywhere(os.fspath(value)) if isinstance(value, str | os.PathLike) else value

    given = findings.arguments
    arguments = replace(given, reference=absolute(given.reference), vision=absolute(given.vision))
    folder = findings.folder and findings.folder.absolute()
    return replace(findings, origin=findings.origin.absolute(), folder=folder, arguments=arguments)


def command_bar(
    findings: Findings,
    decisions: Sequence[Decision],
    cards: Mapping[str, Mapping[str, Any]],
    out: Path | None,
) -> CommandBar:
    """The bar for findings whose paths are absolute.

    Args:
        findings: As the scan found them. Their `scanned` is the user's own object.
        decisions: For all groups that have a repair.
        cards: By a group's name, the `data` of its card, if it has one.
        out: Where to write, if not to a name that is taken from the source's.
    """
    outs = [out, out]
    if findings.origin.address:
        outs = [out or findings.spare_output(), findings.spare_output(idle=True)]
    outs = [each and each.absolute() for each in outs]
    spellings = {"Python": _python(findings, outs)}
    if findings.has_command:
        spellings["Shell"] = _shell(findings, outs)
    languages = sorted(spellings, key=lambda language: language != LANGUAGE.get())
    changing = [each for each in decisions if each.group.name in cards]
    fixed = [each for each in decisions if each.group.name not in cards]
    data = {
        "spellings": {name: each.as_json(changing, fixed) for name, each in spellings.items()},
        "groups": [cards[each.group.name] for each in changing],
        "others": [each.group.count for each in fixed if each.accepted],
    }
    return CommandBar(spellings[languages[0]].join(decisions), languages, data | symmetry_tables())


def _shell(findings: Findings, outs: Sequence[Path | None]) -> Spelling:
    start, idle_start = (join_command(["ungarble", *findings.repair_command(out)]) for out in outs)
    options = {keyword: (f" --{keyword} ", f" --{keyword} ", "") for keyword in KEYWORDS}
    values = dict.fromkeys(KEYWORDS, ("=", ""))
    return Spelling(start, idle_start, options, values, " --overwrite", "", quote_word)


def _python(findings: Findings, outs: Sequence[Path | None]) -> Spelling:
    arguments, remarks = _arguments(findings)
    opening = "\n".join(["import ungarble", *remarks, "repaired = ungarble.repair("])
    start, idle_start = (
        opening + ", ".join([*arguments, *[f"out={str(out)!r}"] * bool(out)]) for out in outs
    )
    brackets = dict(zip(KEYWORDS, ("[]", "[]", "{}", "{}", "{}"), strict=True))
    options = {keyword: (f", {keyword}={b[0]}", ", ", b[1]) for keyword, b in brackets.items()}
    overwrite = ", overwrite=True" * bool(outs[0])
    values = dict.fromkeys(KEYWORDS, (": '", "'")) | {"rival": (": ", "")}
    return Spelling(start, idle_start, options, values, overwrite, ")", repr)


def _arguments(findings: Findings) -> tuple[list[str], list[str]]:
    """Those that name the images and the findings; and a comment for each that has no name.

    What lies in files is named by its path, and what lies in memory by the user's own variable.
    """
    remarks = []

    def named(value: object, stand_in: str, meaning: str) -> str:
        if value is not None and (variable := variable_of(value)):
            return variable
        remarks.append(f"# Let `{stand_in}` be {meaning}.")
        return stand_in

    given, own = findings.arguments.images, variable_of(findings.scanned)
    held = findings.scanned.arguments.images if findings.scanned else None
    if findings.origin.address:
        images = repr(findings.origin.address)
    elif own and held is not None and given is held:
        images = variable_of(given) or f"{own}.arguments.images"
    else:
        images = named(given, "images", "the images that were scanned")
    if own and not findings.has_command:
        return [images, own], remarks
    if getattr(findings.source, "taken", False):  # a stream cannot be scanned twice
        return [images, named(None, "findings", "what ungarble.scan returned")], remarks
    if findings.folder:
        return [images, repr(str(findings.folder))], remarks
    arguments = [images]
    for keyword, value in findings.options.items():
        plain = isinstance(value, str | int)
        word = repr(value) if plain else named(value, keyword, "what the scan was given")
        arguments.append(f"{keyword}={word}")
    return arguments, remarks
