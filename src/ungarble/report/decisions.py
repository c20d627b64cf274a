"""What there is to decide about a group, and what each decision gives."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from ungarble.diagnosis.findings.choices import with_orientation
from ungarble.diagnosis.findings.results import Findings, Group
from ungarble.report.page import Choice
from ungarble.transforms import CHANNEL_ORDERS, SYMMETRIES, TURNS, Raw, Turn
from ungarble.transforms.symmetries import product

FAMILIES = {"turn": [t.name for t in TURNS], "order": [o.name for o in CHANNEL_ORDERS]}
QUESTIONS = {"turn": "Which way round is right?", "order": "Which colours are right?"}
LABELS = {
    "as-is": "As proposed",
    "mirror": "Mirrored",
    "flip": "Flipped, top for bottom",
    "half-turn": "Given a half turn",
    "transpose": "Transposed",
    "turn-left": "Turned left",
    "turn-right": "Turned right",
    "anti-transpose": "Transposed the other way",
    "rgb": "As proposed",
    "bgr": "Red and blue exchanged",
}
ACTIONS = {"accept": "Accept the repair"}
ANNOTATED_ACTIONS = {
    "move": "Accept, and move the annotations: they were drawn on the images as found",
    "stay": "Accept, and keep the annotations: they were drawn on the right pictures",
}


@dataclass(frozen=True)
class Decision:
    """The choices for a group that has a repair, as they stand when the page opens."""

    group: Group  # as the scan found it
    settled: Group  # after the choices that the user has made already, if any
    accepted: bool

    @property
    def action(self) -> str:
        if not self.accepted:
            return "skip"
        return self.settled.annotations if self.group.annotations == "ask" else "accept"

    def chosen(self, family: str) -> str:
        """The turn or channel order that the user has chosen. Empty while it is open."""
        identity, *_ = names = FAMILIES[family]
        applied = [SYMMETRIES[name] for name in self.settled.orientation if name in names]
        name = reduce(product, applied, SYMMETRIES[identity]).name
        closed = _open(self.group, family) and not _open(self.settled, family)
        return name if closed or name != identity else ""

    def offered(self, family: str) -> list[str]:
        """The turns or channel orders to choose from. Empty if there is no choice."""
        names = {*_open(self.group, family), self.chosen(family)} - {""}
        identity = FAMILIES[family][0]
        return [name for name in FAMILIES[family] if names and name in {identity, *names}]

    def questions(self) -> Iterator[Choice]:
        accepting = ANNOTATED_ACTIONS if self.group.annotations == "ask" else ACTIONS
        yield Choice("action", "Your decision", accepting | {"skip": "Skip"}, self.action)
        for family, question in QUESTIONS.items():
            if names := self.offered(family):
                answers = {name: LABELS.get(name, f"As {name.upper()}") for name in names}
                yield Choice(family, question, answers | {"": "Leave it open"}, self.chosen(family))

    @cached_property
    def orientations(self) -> dict[str, str]:
        """For each pair of answers, such as "mirror/", the word that `--orient` takes."""
        pairs = itertools.product(*(["", *self.offered(family)] for family in FAMILIES))
        words = {"/".join(pair): "+".join(filter(None, pair)) for pair in pairs}
        if self.offered("order") and "as-is/" in words:
            words["as-is/"] = ""  # that word alone would settle the colours too
        return words

    @property
    def answers(self) -> str:
        """The key in `orientations` of the present ones."""
        return "/".join(map(self.chosen, FAMILIES))

    def variants(self, findings: Findings) -> dict[str, dict[str, str]]:
        """For each pair of answers: the word for `--orient`, and the lines that go with it."""
        alone, variants = replace(findings, groups=(self.group,)), {}
        for answers, word in self.orientations.items():
            (group,) = (with_orientation(alone, self.group.name, word) if word else alone).groups
            playable = findings.origin.address and isinstance(group.transform, Raw)
            player = findings.buffer_facts(group)["command"] if playable else None
            variants[answers] = {
                "orient": word,
                "script": group.script or "",
                "player": player or "",
            }
        return variants


def symmetry_tables() -> dict[str, dict[str, list[int]]]:
    """For the page's script: each turn as a canvas's matrix, and each order as the source of red,
    green and blue."""
    channels = np.arange(3).reshape(1, 1, 1, 3)
    orders = {order.name: order.apply(channels).ravel().tolist() for order in CHANNEL_ORDERS}
    return {"turns": {turn.name: _matrix(turn) for turn in TURNS}, "orders": orders}


def _matrix(turn: Turn) -> list[int]:
    """Where a step to the right, and a step down, point after the turn."""
    right, down = np.meshgrid([-1, 0, 1], [-1, 0, 1])
    moved = turn.undo(np.dstack([right, down])[None])[0]
    return [*moved[1, 2].tolist(), *moved[2, 1].tolist()]


def _open(group: Group, family: str) -> list[str]:
    left = group.hypothesis.open if group.hypothesis else ()
    return [name for name in left if name in FAMILIES[family]]
