"""`demo`, and the demonstrations of the other jobs."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ungarble.cli.jobs import Answer, PrintingJob, WritingJob, runs

app = typer.Typer(name="demo", invoke_without_command=True)

Keep = Annotated[Path | None, typer.Option("--out", "-o", help="A folder to keep the files in.")]


@app.callback()
@runs("Scanning and repairing")
def main_job(context: typer.Context, out: Keep = None, *, job: WritingJob) -> Answer | None:
    """Damage bundled photographs, then scan and repair them."""
    if context.invoked_subcommand:
        return None
    from ungarble.cli import summaries, terminal
    from ungarble.datasets import claim
    from ungarble.demo import garbled

    output = claim(out, overwrite=job.overwrite, folder=garbled.saved_files) if out else None
    if not job.json:
        with job.line.cleared():
            terminal.say("Scrambling CIFAR-10 images with two permutations, and misreading others")
            terminal.say("as HWC. The scan is told none of this.")
    demo = garbled.run(job.line.progress)
    if output:
        job.line.progress("Writing the files and the report", 0, 1)
        with output.staged() as folder:
            demo.save(folder, output.path)

    def show() -> None:
        for group in demo.findings.groups[:1]:
            terminal.picture(demo.strip(group, 3))
        summaries.show_findings(demo.findings)
        terminal.say(
            "Against the originals: of {damaged} damaged images, {restored} came back bit for bit "
            "and {mirrored} as their mirror image. {clean_changed} clean images changed.".format(
                **demo.tally()
            )
        )
        if out:
            terminal.say(f"To see it, open {out / 'findings' / 'report.html'}", "bold")
        else:
            terminal.say_next("To keep the files and a report", "demo", "-o", "ungarble-demo")

    return Answer(demo.findings, show, lambda: demo.findings.as_json() | demo.tally())


@app.command()
@runs("Breaking a keyboard")
def keyboard(job: PrintingJob) -> Answer:
    """Break a keyboard, then find its angles and patterns, its suspects and its passwords."""
    from ungarble.cli import summaries, terminal
    from ungarble.demo import keyboard as demo
    from ungarble.devices.keyboard import measures, play, points

    result = play(task := demo.task(), progress=job.line.progress)
    earned = points(measured := measures(task, result))
    record = {"measures": measured, "points": earned, "score": sum(earned.values())}

    def show() -> None:
        summaries.show_devices(result.devices)
        rows = [
            (mission.replace("_", " "), f"{measured[mission]:.3f}", f"{got:.1f}")
            for mission, got in earned.items()
        ]
        terminal.table(("mission", "measured", "points"), rows)
        terminal.say(f"{sum(earned.values()):.1f} of 100 points, from the pairs alone.", "bold")

    return Answer(result, show, lambda: record)


@app.command("faces")
@runs("Enrolling and identifying")
def faces_demo(job: PrintingJob) -> Answer:
    """Enroll some people, then identify new pictures of them, strangers and a thing."""
    from ungarble.cli.faces import show_matches
    from ungarble.cli.terminal import say
    from ungarble.demo import examples

    matches, truth = examples.faces()
    right = sum(match.person == true for match, true in zip(matches.images, truth, strict=True))

    def show() -> None:
        show_matches(matches)
        say(f"{right} of {len(truth)} are right. The last are four strangers and a rocket.")

    return Answer(matches, show, lambda: matches.as_json() | {"right": right})


@app.command("gait")
@runs("Measuring strides")
def gait_demo(job: PrintingJob) -> Answer:
    """Measure two made-up walks, one of them with a stumble."""
    from ungarble.cli.motion import about_gaits
    from ungarble.demo.examples import walk
    from ungarble.motion import fit_gait

    return about_gaits([fit_gait(walk("steady")), fit_gait(walk("stumbling", 1.2, stumble_at=4))])


@app.command("solve")
@runs("Solving")
def solve_demo(job: PrintingJob) -> Answer:
    """Maximise 21x + 11y with 7x + 4y <= 13 in whole numbers, and draw the search."""
    from ungarble.cli.solving import show_result
    from ungarble.optimize import program, solve

    example = program([21, 11], [7, 4], high=13, maximise=True)
    result = solve(example, engine="textbook")
    return Answer(result, partial(show_result, result, tree=True))
