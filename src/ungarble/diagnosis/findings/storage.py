"""Findings on disk: `findings.json`, `images.csv`, and the transforms of each group and rival."""

import csv
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import InputError, PathLike
from ungarble._display import Displayed
from ungarble._saved import Format
from ungarble.datasets import Form, Hints, Origin, Skipped
from ungarble.diagnosis.evidence.record import FIELDS, Evidence
from ungarble.diagnosis.findings.damage import read_damage
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Findings
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms import load_transform, save_transform

FORMAT = Format("findings", 4)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Write a table. A cell that a spreadsheet would run gets a leading apostrophe."""
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for row in rows:
            writer.writerow(f"'{c}" if c.startswith(tuple("=+-@\t\r")) else c for c in row)


def write_findings(findings: Findings, folder: Path) -> None:
    """Fill a new folder."""
    folder.mkdir()
    record = FORMAT.header | findings.as_json()
    for entry, group in zip(record["groups"], findings.groups, strict=True):
        entry |= {
            "indices": group.indices.tolist(),
            "digests": [f"{digest:016x}" for digest in group.digests.tolist()],
            "lossy": group.indices[: len(group.lossy)][group.lossy].tolist(),
            "doubt": group.hypothesis.doubt if group.hypothesis else "",
            "rival": group.hypothesis.rival if group.hypothesis else None,
            "channels": group.channels,
            "remark": group.remark,
            "caveat": group.caveat,
            "evidence": group.evidence and _known(group.evidence),
            "form": vars(group.form) if group.form else None,
        }
        if group.transform:
            save_transform(group.transform, folder / f"{group.name}.npz")
        for number, rival in enumerate(group.rivals, 1):
            entry["rivals"][number - 1] |= {"orientations": rival.open, "doubt": rival.doubt}
            path = folder / _name_rival_file(group.name, number)
            path.parent.mkdir(exist_ok=True)
            save_transform(rival.transform, path)
    scores = [f"{score:.3f}" for score in findings.scores.tolist()]
    origin = findings.origin.absolute()
    record |= {
        "hints": vars(findings.hints),
        "names": list(findings.names),
        "digest": findings.digest,
        "unsampled": findings.unsampled,
        "source": {key: getattr(origin, key) for key in ("address", "name", "folder")},
    }
    record |= {"scores": list(map(float, scores))}
    (folder / "findings.json").write_text(json.dumps(record), encoding="utf-8")
    groups = np.array([*(group.name for group in findings.groups), ""])[findings.labels].tolist()
    rows = zip(findings.names, groups, scores, strict=True)
    write_csv(folder / "images.csv", ("name", "group", "score"), rows)
    (folder / "report.html").write_text(Displayed.reports().to_html(findings), encoding="utf-8")


def saved_files(folder: Path) -> list[str]:
    """List the names that the findings in a folder take up, if it holds any."""
    try:
        FORMAT.check(record := json.loads((folder / "findings.json").read_bytes()))
        transforms = [f"{group['name']}.npz" for group in record["groups"]]
        for group in record["groups"]:
            numbers = range(1, len(group.get("rivals", ())) + 1)
            transforms += [_name_rival_file(group["name"], number) for number in numbers]
    except (OSError, LookupError, TypeError, ValueError):
        return []
    return ["findings.json", "images.csv", "report.html", *transforms]


def load_findings(path: PathLike) -> Findings:
    """Open what `scan` saved.

    Args:
        path: Its folder, or the `findings.json` in it.

    Returns:
        The findings, which `repair` takes together with the same images.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> saved = ungarble.scan(cifar()[:3], out="findings")
        >>> ungarble.load_findings("findings").tally == saved.tally
        True
    """
    file = Path(path) / "findings.json" if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(f"there are no findings at {path}: make them with `scan -o`")
    try:
        record = json.loads(file.read_bytes())
        FORMAT.check(record)
        for migrate in (_from_version_1, _from_version_2, _from_version_3)[record["version"] - 1 :]:
            record = migrate(record)
        hints = record["hints"] | {"shape": tuple(record["hints"]["shape"] or ()) or None}
        return Findings(
            groups=tuple(
                _group(each, file.parent, len(record["names"])) for each in record["groups"]
            ),
            names=record["names"],
            scores=np.array(record["scores"], np.float32),
            examined=record["examined"],
            skipped=tuple(Skipped(**each) for each in record["skipped"]),
            unchecked=tuple(record["unchecked"]),
            notes=tuple(record.get("notes", ())),
            unsampled=tuple((int(start), int(stop)) for start, stop in record.get("unsampled", ())),
            hints=Hints(**hints),
            forms={key: _form(each) for key, each in record["read_as"].items()},
            origin=Origin(**record.get("source", {})),
            folder=file.parent if file.name == "findings.json" else file,
            digest=record["digest"],
            vision=record.get("vision"),
        )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{file} cannot be used as findings: {error}") from error


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    """Version 1 knew no confidence and no `suspected`, so all of its repairs are applied."""
    skipped = {each["name"] for each in record["skipped"]}
    added = {"confidence": None, "caveat": "", "evidence": None}
    return record | {
        "examined": sum(name not in skipped for name in record["names"]),
        "groups": [added | group for group in record["groups"]],
    }


def _from_version_2(record: dict[str, Any]) -> dict[str, Any]:
    """Version 2 kept no rival, nor whether a group's images have the same channels."""
    added = {"rival": None, "channels": 0}
    return record | {"groups": [added | group for group in record["groups"]]}


def _from_version_3(record: dict[str, Any]) -> dict[str, Any]:
    """Add an empty list of rivals. Version 3 had only words for one, which stay under `rival`."""
    return record | {"groups": [{"rivals": []} | group for group in record["groups"]]}


def _name_rival_file(group: str, number: int) -> str:
    return f"rivals/{group}.{number}.npz"


def _load_rivals(group: dict[str, Any], folder: Path) -> tuple[Hypothesis, ...]:
    rivals = []
    for number, entry in enumerate(group["rivals"], 1):
        transform = load_transform(folder / _name_rival_file(group["name"], number))
        rivals.append(Hypothesis(transform, tuple(entry["orientations"]), entry["doubt"]))
    return tuple(rivals)


def _known(evidence: Evidence[float]) -> dict[str, float]:
    """JSON has no NaN."""
    return {name: value for name, value in evidence._asdict().items() if np.isfinite(value)}


def _form(record: dict[str, Any]) -> Form:
    frames = tuple(record.get("frame_axes", ()))
    return replace(Form(**record), shape=tuple(record["shape"]), frame_axes=frames)


def _group(record: dict[str, Any], folder: Path, images: int) -> Group:
    name, indices = record["name"], np.array(record["indices"], np.int64)
    if not ((indices >= 0) & (indices < images)).all() or Path(name).name != name:
        raise InputError(f"the group {name!r} is malformed")
    if record["repair"] == "none":
        group = Group(name, indices, None, record["fault"], record["remark"], record["confidence"])
        return replace(group, damage=read_damage(record.get("damage")))
    transform = load_transform(folder / f"{name}.npz")
    return Group(
        name,
        indices,
        Hypothesis(
            transform, tuple(record["orientations"]), record["doubt"], rival=record["rival"]
        ),
        remark=record["remark"],
        confidence=record["confidence"],
        caveat=record["caveat"],
        evidence=(known := record["evidence"])
        and Evidence(*(known.get(f, np.nan) for f in FIELDS)),
        form=record["form"] and _form(record["form"]),
        digests=np.array([int(digest, 16) for digest in record["digests"]], np.uint64),
        lossy=np.isin(indices, record["lossy"]),
        annotations=record.get("annotations") or "",
        channels=record["channels"],
        rivals=_load_rivals(record, folder),
    )
