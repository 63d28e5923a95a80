"""`luckybox curve`: a trade-off to choose rules from."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from luckybox.cli.output import AsJson, Delta, note, print_json, print_table, say
from luckybox.cli.search_args import GoalArgs, Jobs, MaxConditions, Out, Seed
from luckybox.cli.table_args import TableArgument, with_table_args
from luckybox.errors import InputError

if TYPE_CHECKING:
    from luckybox.certificate import Certificate
    from luckybox.search import Point


@with_table_args
def curve(
    table_args: GoalArgs,
    table: TableArgument = None,
    one_box: Annotated[
        bool, typer.Option("--one-box", help="Coverage against density for a single box, as in PRIM.")
    ] = False,
    max_conditions: MaxConditions = 10,
    pick: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show the rules of this point.")
    ] = None,
    out: Out = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    delta: Delta = 0.05,
    as_json: AsJson = False,
) -> None:
    """List the best rules of each size, or single boxes from the widest to the purest."""
    from luckybox import search
    from luckybox.cli.searching import Session, searching

    if out and not pick:
        raise InputError("--out saves one point of the curve; say which with --pick N.")
    if one_box and table_args.goal_options:
        raise InputError(f"--one-box tries every precision; leave out {table_args.goal_options[0]}.")
    session = Session(table, table_args, out=out)
    data = session.visible
    settings: dict[str, Any] = {"max_conditions": max_conditions, "seed": seed, "n_jobs": jobs}
    goal = None if one_box else table_args.choose_goal(data)
    label = table_args.choose_label(data)
    with searching("Searching") as progress:
        if goal:
            points = search.size_curve(data, goal=goal, progress=progress, **settings)
        else:
            note(f"The boxes are for {label!r}.")
            points = search.box_curve(data, label, progress=progress, **settings)

    if pick:
        if pick > len(points):
            raise InputError(f"There is no point {pick}; the curve has {len(points)}.")
        session.conclude(points[pick - 1].rules, delta, as_json)
        return
    certified = [(point, session.certify(point.rules, delta)) for point in points]
    if as_json:
        print_json([_as_json(*each) for each in certified])
        return
    lines = [_size_line(*each, goal.figure) if goal else _box_line(*each) for each in certified]
    if lines:
        header = ["Point", *lines[0]]
        print_table(
            header, [[number, *line.values()] for number, line in enumerate(lines, 1)], right=header[:-1]
        )
    say(
        "\nTo see or save a point's rules, add --pick N and --out FILE."
        if lines
        else "No box beats the base rate."
    )


def _as_json(point: "Point", certificate: "Certificate") -> dict[str, Any]:
    figures = {name: value for name, value in vars(point).items() if name != "rules"}
    return {
        "sql": point.rules.to_sql(),
        "n_conditions": point.n_conditions,
        **figures,
        "certificate": certificate.to_dict(),
    }


def _size_line(point: "Point", certificate: "Certificate", figure: str) -> dict[str, object]:
    from luckybox.words import percent, percent_up

    return {
        "Conditions": point.n_conditions,
        figure.capitalize(): percent(point.figure),
        "Error": percent(point.error),
        "On new rows, at most": percent_up(certificate.error_upper),
        "Verdict": "real" if certificate.is_real else "could be luck",
    }


def _box_line(point: "Point", certificate: "Certificate") -> dict[str, object]:
    from luckybox.words import percent, percent_down

    return {
        "Coverage": percent(point.recall),
        "Density": percent(point.precision),
        "On new rows, at least": percent_down(certificate.boxes[0].precision_lower),
        "Box": point.rules.boxes[0].text,
    }
