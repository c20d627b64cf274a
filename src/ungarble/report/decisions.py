"""What there is to decide about a group, and what each decision gives."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from ungarble.diagnosis.findings.choices import with_orientation
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Findings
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
ACTIONS = {
    "accept": "Accept the repair",
    "move": "Accept, and move the annotations: they were drawn on the images as found",
    "stay": "Accept, and keep the annotations: they were drawn on the right pictures",
    "skip": "Skip",
}


@dataclass(frozen=True)
class Decision:
    """The choices for a group that has a repair, as they stand when the page opens."""

    group: Group  # as the scan found it
    settled: Group  # after the choices that the user has made already, if any
    accepted: bool
    rivals: Mapping[int, Group] = field(default_factory=dict)  # the group under each, by its number

    @property
    def rival(self) -> int:
        """Return the number of the chosen rival, or 0 for the scan's own repair."""
        return self.settled.chosen_rival

    @property
    def base(self) -> Group:
        """Return the group under the chosen repair, before any other choice."""
        return self.rivals.get(self.rival, self.settled) if self.rival else self.group

    @cached_property
    def options(self) -> dict[int, "Decision"]:
        """Return the decision under each repair that can be chosen, by its number."""
        groups = {0: self.group, **self.rivals}
        others = {number: replace(self, settled=group) for number, group in groups.items()}
        return others | {self.rival: self}

    @property
    def action(self) -> str:
        if not self.accepted:
            return "skip"
        return self.settled.annotations if self.base.annotations == "ask" else "accept"

    def chosen(self, family: str) -> str:
        """Return the turn or channel order that the user has chosen, or "" while it is open."""
        identity, *_ = names = FAMILIES[family]
        applied = [SYMMETRIES[name] for name in self.settled.orientation if name in names]
        name = reduce(product, applied, SYMMETRIES[identity]).name
        closed = _open(self.base, family) and not _open(self.settled, family)
        return name if closed or name != identity else ""

    def offered(self, family: str) -> list[str]:
        """List the turns or channel orders to choose from, if there is a choice."""
        names = {*_open(self.base, family), self.chosen(family)} - {""}
        identity = FAMILIES[family][0]
        return [name for name in FAMILIES[family] if names and name in {identity, *names}]

    def list_answers(self) -> dict[str, list[str]]:
        """List the answers to each question that apply under the chosen repair."""
        accepting = ["move", "stay"] if self.base.annotations == "ask" else ["accept"]
        answers = {"action": [*accepting, "skip"]}
        for family in FAMILIES:
            answers[family] = [*names, ""] if (names := self.offered(family)) else []
        return answers

    def questions(self) -> Iterator[Choice]:
        """Yield each question with the answers of every repair. The script hides the others'."""
        possible = [option.list_answers() for option in self.options.values()]
        actions = {k: v for k, v in ACTIONS.items() if any(k in own["action"] for own in possible)}
        yield Choice("action", "Your decision", actions, self.action)
        if len(self.options) > 1:
            labels = {"0": "As proposed"}
            for number, rival in enumerate(self.group.as_json()["rivals"], 1):
                if number in self.options:
                    labels[str(number)] = f"Rival {number}: {rival['summary']}"
            yield Choice("rival", "Which repair is right?", labels, str(self.rival))
        for family, question in QUESTIONS.items():
            names = [n for n in FAMILIES[family] if any(n in own[family] for own in possible)]
            if names:
                answers = {name: LABELS.get(name, f"As {name.upper()}") for name in names}
                yield Choice(family, question, answers | {"": "Leave it open"}, self.chosen(family))

    @cached_property
    def orientations(self) -> dict[str, str]:
        """Map each set of answers, such as "0/mirror/", to the word that `--orient` takes."""
        words = {}
        for turn, order in itertools.product(*(["", *self.offered(each)] for each in FAMILIES)):
            word = "+".join(filter(None, (turn, order)))
            if word == "as-is" and self.offered("order"):
                word = ""  # that word alone would settle the colours too
            words[f"{self.rival}/{turn}/{order}"] = word
        return words

    @property
    def answers(self) -> str:
        """Return the key in `orientations` of the present answers."""
        return "/".join([str(self.rival), *map(self.chosen, FAMILIES)])

    def variants(self, findings: Findings) -> dict[str, dict[str, str]]:
        """Map each set of answers to its word for `--orient` and the lines that go with it."""
        variants = {}
        for option in self.options.values():
            alone = replace(findings, groups=(option.base,))
            for answers, word in option.orientations.items():
                oriented = with_orientation(alone, self.group.name, word) if word else alone
                (group,) = oriented.groups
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
