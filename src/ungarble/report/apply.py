"""The page for a transform that was run over every image."""

from collections.abc import Iterator
from dataclasses import replace

from ungarble._core import counted
from ungarble.diagnosis.apply import Applied
from ungarble.report.page import Block, Page, Pictures, Section, Text, page_of
from ungarble.report.samples import Budget, gallery, read_shown, shown_of, spread
from ungarble.report.scan import IN_MEMORY, skipped_blocks
from ungarble.transforms.raw import each_frame

PICTURES = 3_000_000  # bytes


@page_of.register
def _applied_page(result: Applied) -> Page:
    fault = result.transform
    words = (
        f"{'This was undone' if result.undone else 'This was done to them'}: {fault.describe()}."
    )
    lead = [Text(words), Text(f"The copy is in {result.out.absolute()}.")]
    if result.undone and fault.loss:
        lead.append(Text(f"Not everything comes back: {fault.loss}."))
    if result.inexact:
        lead.append(Text(f"A lossy format altered {result.inexact:,} of them further."))
    missing = {each.name for each in result.missing}
    left = skipped_blocks(result.missing, "Not in the copy")
    left += skipped_blocks([each for each in result.skipped if each.name not in missing])
    sections = [Section("Before and after", list(_pictures(result)))]
    sections += [Section("Left out", left)] * bool(left)
    headline = f"{counted(result.changed, 'image')} {'repaired' if result.undone else 'changed'}"
    source = result.source.origin.absolute().address or IN_MEMORY
    return Page("apply", headline, lead, {}, sections, source)


def _pictures(result: Applied) -> Iterator[Block]:
    fault, budget, count = result.transform, Budget(PICTURES), len(result.written)
    change = next(each_frame(fault)).undo if result.undone else fault.apply
    some = spread(result.written, shown_of(count))
    if not (shown := read_shown(result.source, some, budget, change, fault.span)):
        yield Text("The images can no longer be read.")
        return
    labels = ("before", "after")[-len(shown[0].views) :]
    first, *details = gallery(Pictures("", (), labels=labels), shown, budget)
    sample = f"A sample of {len(first.items)} of the {count:,}, from first to last"
    yield from (replace(first, title=sample * (len(first.items) < count)), *details)
