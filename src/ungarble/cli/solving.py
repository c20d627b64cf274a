"""`solve`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import ungarble
from ungarble.cli.jobs import Answer, ReportingJob, runs

if TYPE_CHECKING:
    from ungarble.optimize import Result

app = typer.Typer()

Strategy = Literal["plunging", "best-first", "depth-first", "breadth-first"]


@app.command()
@runs("Solving")
def solve(
    problem: Annotated[Path, Argument(help="A .mps, .lp, .tsp or .atsp file, or edges.")],
    strategy: Annotated[
        Strategy | None, Option(help="Which open node comes next.", show_default="plunging")
    ] = None,
    engine: Annotated[
        Literal["own", "textbook", "highs"] | None,
        Option(
            help="Whose rules search a program.",
            show_default="highs; own for a strategy, a tree or a report",
        ),
    ] = None,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", min=0)] = None,
    node_limit: Annotated[int | None, Option(min=0)] = None,
    tree: Annotated[bool, Option("--tree", help="Draw the search tree.")] = False,
    *,
    job: ReportingJob,
) -> Answer:
    """Solve by branch and bound. At a limit or Ctrl-C, give the best so far and a bound."""
    if tree or job.report:
        engine = engine or "own"  # HiGHS does not show its search
    job.claim_report(problem)
    result = ungarble.optimize.solve(
        problem, strategy=strategy, engine=engine, time_limit=time_limit, node_limit=node_limit
    )
    return Answer(result, partial(show_result, result, tree=tree))


def show_result(result: "Result", *, tree: bool) -> None:
    from ungarble.cli.terminal import say
    from ungarble.optimize.wording import IMPRECISE, described, figure

    record = result.as_json()
    if result.problem:
        say(described(result.problem))
    for line in result.draw() if tree else ():
        say(line)
    figures = [
        f"{key} {figure(record[key])}" for key in ("objective", "bound") if record[key] is not None
    ]
    say(", ".join([result.status, *figures, f"{result.nodes:,} nodes"]), "bold")
    if result.imprecise:
        say(IMPRECISE)
    if isinstance(solution := record["solution"], dict):
        values = [f"{name} = {figure(value)}" for name, value in solution.items() if value]
        say(", ".join(values) or "all 0")
    elif solution is not None:
        say(str(solution))
