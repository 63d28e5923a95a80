"""`luckybox fit`: find a short list, and certify it."""

from pathlib import Path
from typing import Annotated

import typer

from luckybox.cli.output import AsJson, Delta, note
from luckybox.cli.search_args import GoalArgs, Jobs, MaxConditions, Out, Seed
from luckybox.cli.table_args import TableArgument, with_table_args


@with_table_args
def fit(
    table_args: GoalArgs,
    table: TableArgument = None,
    max_conditions: MaxConditions = 10,
    max_boxes: Annotated[int | None, typer.Option(min=0, help="The most boxes.", show_default=False)] = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="RULES", help="Boxes that stay. The limits count only new ones.")
    ] = None,
    out: Out = None,
    seal: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Keep this share of the rows unseen, such as 0.2.")
    ] = None,
    effort: Annotated[float, typer.Option(help="Search this many times as long.")] = 1.0,
    seed: Seed = 0,
    jobs: Jobs = None,
    delta: Delta = 0.05,
    as_json: AsJson = False,
) -> None:
    """Find short rules for a table, and say whether they are real or luck."""
    from luckybox import search
    from luckybox.cli.searching import Session, searching
    from luckybox.rules import Multibox

    session = Session(table, table_args, keep, out, seal)
    data = session.visible

    def find(goal: search.Goal) -> Multibox:
        with searching("Searching") as progress:
            return search.fit(
                data,
                max_conditions=max_conditions,
                max_boxes=max_boxes,
                goal=goal,
                keep=search.with_default(session.rules, data, goal) if keep else None,
                seed=seed,
                effort=effort,
                n_jobs=jobs,
                progress=progress,
            )

    goal = table_args.choose_goal(data)
    rules = find(goal)
    if not table_args.goal_options and goal == search.Accuracy() and data.outcome.rarest not in rules.answers:
        balanced = find(search.BalancedAccuracy())
        if data.outcome.rarest in balanced.answers and session.certify(balanced, delta).is_real:
            goal, rules = search.BalancedAccuracy(), balanced
            note(
                f"The most accurate rules never answer {data.outcome.rarest!r}, so the goal is now balanced "
                "accuracy: every class counts the same. To insist on accuracy, use --goal accuracy."
            )
    session.conclude(rules, delta, as_json, goal=str(goal))
