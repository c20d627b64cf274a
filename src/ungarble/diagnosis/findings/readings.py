"""How a scan read its arrays, in words for the terminal and the report alike."""

from collections.abc import Iterator

from ungarble._core import dimensions
from ungarble.diagnosis.findings.results import Findings


def how_read(findings: Findings) -> Iterator[str]:
    """Give a remark for each reading that an array's shape does not settle."""
    for form in dict.fromkeys(findings.forms.values()):
        if form.flat:
            read = f"Each row was read as an image of {dimensions(form.sizes)} ({form.axes})."
            yield read + " For one picture, pass --axes hw." * bool(findings.groups)
        if form.rival:
            yield f"The array may hold its images otherwise: if so, pass {form.rival}."
