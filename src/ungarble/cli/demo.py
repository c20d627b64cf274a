"""`demo`, and the demonstrations of the other jobs."""

from pathlib import Path
from typing import Annotated

import typer

from ungarble.cli.common import Json, Overwrite, print_json

app = typer.Typer(invoke_without_command=True)

Keep = Annotated[Path | None, typer.Option("--out", "-o", help="A folder to keep the files in.")]


@app.callback()
def main_job(
    context: typer.Context, out: Keep = None, overwrite: Overwrite = False, json: Json = False
) -> None:
    """Damage bundled photographs, then scan and repair them."""
    if context.invoked_subcommand:
        return
    from ungarble.cli import summaries, terminal
    from ungarble.datasets import claim
    from ungarble.demo import garbled

    output = claim(out, overwrite=overwrite, folder=garbled.saved_files) if out else None
    if not json:
        terminal.say("Scrambling CIFAR-10 images with two permutations, and misreading others as")
        terminal.say("HWC. The scan is told none of this. (A first run compiles for a minute.)")
    with terminal.progress_bar() as progress:
        demo = garbled.run(progress)
    if output:
        with output.staged() as folder:
            demo.save(folder, output.path)
    if json:
        print_json(demo.findings.as_json() | demo.tally())
        return
    for group in demo.findings.groups[:1]:
        terminal.picture(demo.strip(group, 3))
    summaries.show_findings(demo.findings)
    terminal.say(
        "Against the originals: of {damaged} damaged images, {restored} came back bit for bit and "
        "{mirrored} as their mirror image. {clean_changed} clean images changed.".format(
            **demo.tally()
        )
    )
    if out:
        terminal.say(f"To see it, open {out / 'findings' / 'report.html'}", "bold")
    else:
        terminal.say_next("To keep the files and a report", "demo", "-o", "ungarble-demo")


@app.command()
def keyboard(json: Json = False) -> None:
    """Break a keyboard, then find its angles and patterns, its suspects and its passwords."""
    from ungarble.cli import summaries, terminal
    from ungarble.demo import keyboard as demo
    from ungarble.devices.keyboard import measures, play, points

    with terminal.progress_bar() as progress:
        result = play(task := demo.task(), progress=progress)
    earned = points(measured := measures(task, result))
    if json:
        print_json({"measures": measured, "points": earned, "score": sum(earned.values())})
        return
    summaries.show_devices(result.devices)
    rows = [
        (mission.replace("_", " "), f"{measured[mission]:.3f}", f"{got:.1f}")
        for mission, got in earned.items()
    ]
    terminal.table(("mission", "measured", "points"), rows)
    terminal.say(f"{sum(earned.values()):.1f} of 100 points, from the pairs alone.", "bold")


@app.command("faces")
def faces_demo(json: Json = False) -> None:
    """Enroll some people, then identify new pictures of them, strangers and a thing."""
    from ungarble.cli.faces import show_matches
    from ungarble.demo import examples

    matches, truth = examples.faces()
    right = sum(match.person == true for match, true in zip(matches.images, truth, strict=True))
    show_matches(matches, json, {"right": right})
    if not json:
        typer.echo(f"{right} of {len(truth)} are right. The last are four strangers and a rocket.")


@app.command("gait")
def gait_demo(json: Json = False) -> None:
    """Measure two made-up walks, one of them with a stumble."""
    from ungarble.cli.motion import show_gaits
    from ungarble.demo.examples import walk
    from ungarble.motion import fit_gait

    show_gaits([fit_gait(walk("steady")), fit_gait(walk("stumbling", 1.2, stumble_at=4))], json)


@app.command("solve")
def solve_demo(json: Json = False) -> None:
    """Maximise 21x + 11y with 7x + 4y <= 13 in whole numbers, and draw the search."""
    from ungarble.cli.solving import show_result
    from ungarble.optimize import program, solve

    example = program([21, 11], [7, 4], high=13, maximise=True)
    show_result(solve(example, engine="textbook"), json, tree=True)
