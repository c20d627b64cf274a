"""A card for each group: what is wrong, the decision, the pictures, the evidence and the code."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ungarble._core import Array, counted
from ungarble._shell import join_command
from ungarble.datasets import BufferSource, Source, codecs
from ungarble.datasets.origin import is_url
from ungarble.diagnosis.faults.files import FileDamage
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Findings
from ungarble.diagnosis.repair import Repaired
from ungarble.report import files
from ungarble.report.decisions import Decision
from ungarble.report.evidence import evidence_blocks
from ungarble.report.page import Block, Code, Pictures, Section, Table, Text, clipped
from ungarble.report.samples import (
    Budget,
    Shown,
    gallery,
    least_certain_first,
    read_shown,
    shown_of,
)
from ungarble.transforms import Raw, Transform
from ungarble.transforms.false_colours import show_mosaics
from ungarble.transforms.raw import each_frame, raw_step

WORDS, PICTURES = 1_000_000, 2_300_000  # bytes of all cards together
LEAST_SHARE = 6000  # bytes of pictures, which pay for one small pair
MARKUP = 3000  # bytes of a card's fixed text and its evidence
LEAST_SAVING = 0.0015  # bits a sample; a score of 1.001 only marks an image as in a group
PREVIEWS = 4  # images of each rival
REASONS = 3  # for which images of one group were left
SAVINGS = "Under each name is what its repair saves, in bits a sample: the more, the surer."
RESHAPED = (
    "The repair changes their shape or type. Where it does so for only some images of an array, "
    "the copy keeps those as found, and their repairs go to a .reshaped.npz beside it."
)
DECLINED = (
    "With the annotations moved, an image is left as found if they cannot follow it, as when a box "
    "would be cut in two. The command lists any such image."
)
RULED_OUT = "It cannot be chosen, since it would put masks out of line with their images."
TRUST = {
    "exact": "Every sample comes back.",
    "up-to-symmetry": "Every sample comes back.",
    "estimated": "This is the best repair found, and parts of it are a guess.",
    "partial": "Some samples were destroyed, and cannot come back.",
    "suspected": "Look at the pictures, and accept the repair only if they are better for it.",
    "none": "No repair is supported, so these images are left as they are.",
}


@dataclass(frozen=True)
class Card:
    findings: Findings  # as the scan found them
    group: Group  # one of theirs, as the user has settled it
    decision: Decision | None  # None where there is no repair
    result: Repaired | None  # on the page of a repair
    anchor: str
    variants: dict[str, dict[str, str]]

    @property
    def scanned(self) -> Group:
        """The group as the scan found it."""
        return self.decision.group if self.decision else self.group

    @property
    def size(self) -> int:
        """The bytes of all but its pictures, at the most."""
        lines = json.dumps(self.variants)
        escaped = len(lines) + 5 * sum(map(lines.count, "<>&'"))
        longest = max((len(each["script"]) for each in self.variants.values()), default=0)
        answers = 150 * len(self.variants)
        rivals = self.scanned.as_json()["rivals"]
        answers += sum(MARKUP // 4 + 2 * len(rival["summary"]) for rival in rivals)
        return MARKUP + answers + escaped + 2 * (longest + len(self.group.summary))

    @property
    def data(self) -> dict[str, Any]:
        """What the page's script needs to follow the choices."""
        about = {"count": self.group.count, "suspected": bool(self.scanned.caveat)}
        options = self.decision.options if self.decision else {}
        offers = {number: option.list_answers() for number, option in options.items()}
        return about | {"anchor": self.anchor, "variants": self.variants, "offers": offers}

    def section(self, budget: Budget) -> Section:
        group, decision = self.group, self.decision
        blocks: list[Block] = [*self._done(), Text(self._about())]
        questions = [*decision.questions()] if decision else []
        blocks += questions[:1]
        options = decision.options.values() if decision else ()
        if any(option.base.annotations in ("ask", "move") for option in options):
            blocks.append(Text(DECLINED))
        if self.findings.source:
            spare = min(budget.left // 8, 100_000)  # for the pictures of the evidence
            budget.left -= spare
            blocks += self._pictures(self.findings.source, budget)
            budget.left += spare
        blocks += questions[1:]
        for number, rival in enumerate(self.scanned.as_json()["rivals"], 1):
            if decision and number not in decision.options:
                blocks.append(Text(f"Rival {number}: {rival['summary']} {RULED_OUT}"))
        blocks += evidence_blocks(self.findings, self.scanned, budget)
        blocks += [*self._code(), *self._next_step()]
        title = f"{group.name}: {counted(group.count, 'image')}"
        untouched = self.result and group.name not in self.result.applied
        return Section(title, blocks, "left as found" if untouched else group.repair, self.anchor)

    def _about(self) -> str:
        """The group's summary, less the options that the card asks for in its own way."""
        group, found = self.group, self.group.hypothesis
        plain = replace(group, caveat="", hypothesis=found and replace(found, open=()))
        words = [re.sub(r" \(--pixel-format \S+\)", "", plain.summary)]  # each is among the rivals
        words += [f"It is only suspected: {group.caveat}."] * bool(group.caveat)
        words.append(TRUST[group.repair])
        words += [f"That adds --accept {group.name} to the command."] * bool(group.caveat)
        if self.scanned.rivals and not group.chosen_rival:
            words.append("Its rivals are below: choose one if its pictures are better.")
        if found and found.open:
            words.append(f"The evidence leaves open {found.undecided}: choose below.")
        return " ".join(words)

    def _done(self) -> Iterator[Block]:
        if not (result := self.result):
            return
        yield Text(f"In the copy: {result.done_to(self.group)}.")
        reasons = Counter(filter(None, map(result.left.get, self.group.indices.tolist())))
        if reasons:
            rows = [(f"{count:,}", reason) for reason, count in reasons.most_common(REASONS)]
            yield Table(("Images", "Why"), rows, len(reasons))

    def _pictures(self, source: Source, budget: Budget) -> Iterator[Block]:
        group, findings = self.scanned, self.findings
        buffers, fault = isinstance(source, BufferSource), group.transform
        if buffers and not fault:
            yield Table(("Name",), [(findings.names[i],) for i in group.indices[:8]], group.count)
            return
        scores = findings.scores[group.indices] if fault else np.zeros(group.count)
        some, order = least_certain_first(group.indices, scores)
        if not (shown := _read_repairs(source, some, budget, fault)):
            yield Text("Its images can no longer be read.")
            return
        shown = [
            replace(x, name=findings.names[x.index], remark=self._remark(x.index) or x.remark)
            for x in shown
        ]
        note = SAVINGS * any(each.remark.startswith("saves") for each in shown)
        empty = Pictures("", (), labels=self._labels(buffers), note=note, follows=bool(fault))
        rivals = self.decision.rivals if self.decision else {}
        share = budget.left // (3 + len(rivals))  # for each rival, leaving the repair half or more
        budget.left -= share * len(rivals)
        first, *details = gallery(empty, shown, budget)
        count = len(first.items)
        title = f"A sample of {count} of the {group.count:,}, {order}"
        if count == group.count:
            title = f"All {count}, {order}" if count > 1 else "The image"
        if (raw := raw_step(fault)) and raw.frames > 1:
            title += f", by the first of {raw.frames:,} frames"
        yield from (replace(first, title=title), *details)
        previewed = np.array([each.index for each in shown[: max(count, 1)][-PREVIEWS:]])
        for rival in rivals.values():
            own = Budget(share)
            yield from self._show_rival(source, rival, previewed, own)
            budget.left += own.left
        if source.forms and not self.result and any(each.reshaped for each in shown):
            yield Text(RESHAPED)

    def _show_rival(
        self, source: Source, rival: Group, indices: Array, budget: Budget
    ) -> Iterator[Pictures]:
        """Show a rival on the same images that preview the scan's own repair."""
        if shown := _read_repairs(source, indices, budget, rival.transform):
            number = rival.chosen_rival
            labels = self._labels(isinstance(source, BufferSource), number)
            empty = Pictures("", (), labels=labels, follows=True, rival=number)
            first, *details = gallery(empty, shown, budget)
            yield replace(first, title=f"Rival {number}, on {len(first.items)} of {rival.count:,}")
            yield from details

    def _labels(self, buffers: bool, rival: int = 0) -> tuple[str, ...]:
        if not self.decision:
            return ()
        if isinstance(self.group.transform, FileDamage):
            return files.LABELS
        applied = self.result and self.group.name in self.result.applied
        done = applied and rival == self.group.chosen_rival
        after = "repaired" if done else "the repair, not applied" if self.result else "the repair"
        return (after,) if buffers else ("as found", after)

    def _remark(self, index: int) -> str:
        if self.result and index in self.result.left:
            return "left as found"
        saved = self.findings.scores[index] - 1
        return f"saves {saved:#.3g} bits" if self.decision and saved > LEAST_SAVING else ""

    def _store(self) -> str:
        """The code fits one way of storing images, and the arrays of a source may have several."""
        forms = self.findings.forms
        alike = [key for key, form in forms.items() if form == self.group.form]
        return f"the array {clipped(alike[0])}" if 0 < len(alike) < len(forms) else "the source"

    def _next_step(self) -> Iterator[Code]:
        """Give a way to look at one image, unless its repair is sure."""
        if self.group.repair == "exact":
            return
        index, origin = int(self.group.indices[0]), self.findings.origin
        path = re.sub(r"#\d+$", "", self.findings.names[index])
        path = posixpath.join(origin.address, path) if origin.folder else origin.address
        is_buffer = isinstance(self.findings.source, BufferSource)
        if origin.address and not is_url(path) and (is_buffer or codecs.is_image(path)):
            label = "If the picture is wrong" if self.decision else "As a next step"
            words = ["ungarble", "view", path, *["--raw"] * is_buffer]
            yield Code(
                f"{label}, try other settings on {clipped(posixpath.basename(path))}",
                join_command(words),
            )
        elif not self.decision:
            source = repr(origin.address) if origin.address else "images"
            lines = [
                "import numpy as np, ungarble",
                f"findings = ungarble.scan({source})",
                f"np.save('suspect.npy', next(findings.source.read([{index}])).images[0])",
            ]
            yield Code(
                "As a next step, save one image as it is stored, and trace it back",
                "\n".join(lines),
            )

    def _code(self) -> Iterator[Code]:
        if not self.decision:
            return
        whole = self.group.transform and self.group.transform.span != 1
        x = "the whole array" if whole else f"one image, as {self._store()} stores it"
        x = "a buffer, as an array of bytes" if raw_step(self.group.transform) else x
        labels = {
            "script": f"The same repair in your own code, where x is {x}",
            "player": "To play it",
        }
        for key, label in labels.items():
            if any(each[key] for each in self.variants.values()):
                yield Code(label, self.variants[self.decision.answers][key], key)


def _read_repairs(
    source: Source, indices: Array, budget: Budget, fault: Transform | None
) -> list[Shown]:
    """Read images with their repairs. A buffer is shown by its first frame."""
    if fault is None:
        return read_shown(source, indices, budget)
    if isinstance(fault, FileDamage):
        return files.read_repaired_files(source, indices, budget, fault)
    first = next(each_frame(fault))
    if isinstance(first, Raw) and (phase := first.form.mosaic):
        return read_shown(source, indices, budget, lambda x: show_mosaics(first.undo(x), phase))
    return read_shown(source, indices, budget, first.undo, fault.span)


def as_sections(cards: list[Card]) -> Iterator[Section]:
    """The room for pictures is shared by how many each has. What one leaves goes to the rest."""
    left, wanted = PICTURES, [1 + shown_of(card.group.count) for card in cards]
    for done, card in enumerate(cards):
        spare = max(left - LEAST_SHARE * (len(cards) - done), 0)
        share = min(left, LEAST_SHARE + spare * wanted[done] // sum(wanted[done:]))
        budget = Budget(share)
        yield card.section(budget)
        left -= share - budget.left
