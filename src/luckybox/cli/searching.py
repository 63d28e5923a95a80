"""The commands that ask the search: fit, suggest, tidy, curve and views."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from luckybox.cli.destinations import Force, RulesOut
from luckybox.cli.goal_options import GoalArgs
from luckybox.cli.options import (
    AsJson,
    Delta,
    RequiredTable,
    RulesArgument,
    SealShare,
    TableArgs,
    TableArgument,
    with_table_args,
)
from luckybox.cli.output import (
    note,
    note_rows,
    print_json,
    print_rules,
    print_table,
    progress,
    say,
)
from luckybox.errors import InputError
from luckybox.words import counted, percent, percent_down, percent_up

if TYPE_CHECKING:
    from luckybox.analysis import Analysis
    from luckybox.analysis.searching import Share
    from luckybox.certificate import Certificate
    from luckybox.search import Point

Jobs = Annotated[
    int | None, typer.Option(metavar="N", help="Threads; every core unless given.", show_default=False)
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same rules.")]
MaxConditions = Annotated[
    int, typer.Option(min=0, max=1000, help="The most edges, listed values and missing tests.")
]
Reserved = Annotated[
    float | None,
    typer.Option(
        metavar="SHARE",
        help="The share of the rows that the search leaves unread, to certify on. 0 reads them all.",
        show_default=False,
    ),
]
Derive = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=EXPRESSION",
        help="Offer a computed column, such as 'load = amount / income'. Repeatable.",
        show_default=False,
    ),
]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Save the rules here.", show_default=False)]


_VIEWS_SHOWN = 10


@with_table_args
def fit(
    table_args: GoalArgs,
    table: TableArgument = None,
    max_conditions: MaxConditions = 10,
    max_boxes: Annotated[
        int | None, typer.Option(min=0, max=1000, help="The most boxes.", show_default=False)
    ] = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="RULES", help="Boxes that stay. The limits count only new ones.")
    ] = None,
    out: Out = None,
    force: Force = False,
    seal: SealShare = None,
    effort: Annotated[float, typer.Option(help="Search this many times as long.")] = 1.0,
    reserve: Reserved = None,
    seed: Seed = 0,
    derive: Derive = None,
    jobs: Jobs = None,
    delta: Delta = 0.05,
    as_json: AsJson = False,
) -> None:
    """Find short rules for a table, and say whether they are real or luck."""
    saved = RulesOut(out, table, keep, force) if out else None
    analysis = begin(table, table_args, keep, saved, delta, seal).deriving(derive)
    goal = table_args.named_goal(analysis.visible)
    limits: dict[str, Any] = {"max_conditions": max_conditions, "max_boxes": max_boxes}
    with searching("Searching") as report:
        found = analysis.fit(
            goal,
            bool(keep),
            reserve_share(reserve),
            **limits,
            seed=seed,
            effort=effort,
            n_jobs=jobs,
            progress=report,
        )
    _conclude(found, saved, as_json, goal=str(found.goal))


@with_table_args
def suggest(
    rules_file: RulesArgument,
    table: RequiredTable,
    table_args: GoalArgs,
    max_conditions: MaxConditions = 4,
    out: Out = None,
    force: Force = False,
    reserve: Reserved = None,
    seed: Seed = 0,
    derive: Derive = None,
    jobs: Jobs = None,
    delta: Delta = 0.05,
    as_json: AsJson = False,
) -> None:
    """Find the best box to add to your rules, and say what it adds."""
    saved = RulesOut(out, table, rules_file, force) if out else None
    analysis = begin(table, table_args, rules_file, saved, delta).deriving(derive)
    analysis.require_classes()
    goal = table_args.named_goal(analysis.visible)
    with searching("Searching") as report:
        longer, found = analysis.suggest(
            goal,
            reserve_share(reserve),
            max_conditions=max_conditions,
            seed=seed,
            n_jobs=jobs,
            progress=report,
        )
    details = found and {
        "box": str(found.box),
        "rows": found.rows,
        "before": found.before,
        "after": found.after,
    }
    if not as_json:
        say(
            f"Add: {found.box}\n{found.text}\n"
            if found
            else "No box would add enough to be worth its conditions.\n"
        )
    _conclude(longer, saved, as_json, goal=str(longer.goal), suggestion=details)


@with_table_args
def tidy(
    rules_file: RulesArgument,
    table: RequiredTable,
    table_args: TableArgs,
    lock: Annotated[
        list[int] | None, typer.Option(metavar="N", help="The number of a box to leave as it is. Repeatable.")
    ] = None,
    out: Out = None,
    force: Force = False,
    delta: Delta = 0.05,
    as_json: AsJson = False,
) -> None:
    """Nudge edges and drop idle conditions, for the best certificate."""
    saved = RulesOut(out, table, rules_file, force) if out else None
    analysis = begin(table, table_args, rules_file, saved, delta)
    analysis.require_classes()
    rules = analysis.rules
    for number in lock or ():
        if not 1 <= number <= len(rules.boxes):
            boxes = counted(len(rules.boxes), "box", "boxes")
            raise InputError(f"There is no box {number} to lock; the rules have {boxes}.")
    before = analysis.certify()
    with searching("Tidying") as report:
        tidied = analysis.tidy([number - 1 for number in lock or ()], report)
    if not as_json:
        size, bound = counted(rules.n_conditions, "condition"), percent_up(before.error_upper)
        was = f"Before: {size}, {before.bits:.0f} bits, and wrong on at most {bound} of new rows. Now:"
        say(f"{was if tidied.rules != rules else 'No nudge or cut improves the certificate.'}\n")
    earlier = {"n_conditions": rules.n_conditions, "bits": before.bits, "error_upper": before.error_upper}
    _conclude(tidied, saved, as_json, before=earlier)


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
    force: Force = False,
    reserve: Reserved = None,
    seed: Seed = 0,
    derive: Derive = None,
    jobs: Jobs = None,
    delta: Delta = 0.05,
    as_json: AsJson = False,
) -> None:
    """List the best rules of each size, or single boxes from the widest to the purest."""
    if out and not pick:
        raise InputError("--out saves one point of the curve; say which with --pick N.")
    if one_box and table_args.goal_options:
        raise InputError(f"--one-box tries every precision; leave out {table_args.goal_options[0]}.")
    saved = RulesOut(out, table, None, force) if out else None
    analysis = begin(table, table_args, None, saved, delta).deriving(derive)
    data = analysis.visible
    settings: dict[str, Any] = {"max_conditions": max_conditions, "seed": seed, "n_jobs": jobs}
    with searching("Searching") as report:
        if one_box:
            goal, label = None, table_args.named_label(data)
            note(f"The boxes are for {label!r}.")
            points = analysis.box_curve(label, reserve_share(reserve), progress=report, **settings)
        else:
            points = analysis.size_curve(
                table_args.named_goal(data), reserve_share(reserve), progress=report, **settings
            )
            goal = points[0][1].goal

    if pick:
        if pick > len(points):
            raise InputError(f"There is no point {pick}; the curve has {len(points)}.")
        _conclude(points[pick - 1][1], saved, as_json)
        return
    for line in points[0][1].remarks if points else ():
        note(line)
    certified = [(point, found.certify()) for point, found in points]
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


def reserve_share(reserve: float | None) -> "Share":
    return "auto" if reserve is None else reserve


def _as_json(point: "Point", certificate: "Certificate") -> dict[str, Any]:
    figures = {name: value for name, value in vars(point).items() if name != "rules"}
    return {
        "sql": point.rules.to_sql(),
        "n_conditions": point.n_conditions,
        **figures,
        "certificate": certificate.to_dict(),
    }


def _size_line(point: "Point", certificate: "Certificate", figure: str) -> dict[str, object]:
    figures: dict[str, object] = {
        "Error": percent(point.error),
        "On new rows, at most": percent_up(certificate.error_upper),
    }
    if certificate.focus and certificate.focus.is_goal:
        precision, recall = (certificate.claim("list", name).lower or 0.0 for name in ("precision", "recall"))
        figures = {
            "New rows: precision at least": percent_down(precision),
            "Recall at least": percent_down(recall),
        }
    return {
        "Conditions": point.n_conditions,
        figure.capitalize(): percent(point.figure),
        **figures,
        "Verdict": "real" if certificate.is_real else "could be luck",
    }


def _box_line(point: "Point", certificate: "Certificate") -> dict[str, object]:
    return {
        "Coverage": percent(point.recall),
        "Density": percent(point.precision),
        "On new rows, at least": percent_down(certificate.boxes[0].precision_lower),
        "Verdict": "real" if certificate.is_real else "could be luck",
        "Box": point.rules.boxes[0].text,
    }


@with_table_args
def views(
    table_args: TableArgs,
    table: TableArgument = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="Find rectangles for this class only.", show_default=False),
    ] = None,
    missed_by: Annotated[
        Path | None, typer.Option(metavar="RULES", help="Count only the rows in none of these boxes.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help=f"How many to list: {_VIEWS_SHOWN}; all with --json."),
    ] = None,
    derive: Derive = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Rank every pair of columns by the best rectangle that can be drawn on it."""
    from luckybox import search

    analysis = begin(table, table_args, missed_by).deriving(derive)
    data, top = analysis.visible, top or (None if as_json else _VIEWS_SHOWN)
    if derived := analysis.rules.derived:
        data = replace(data, table=derived.extend(data.table))
    if label is None and data.outcome.has_rare_class:
        note(f"{data.outcome.rarest!r} is rare, so the commonest class gets no rectangles; see --label.")
    with searching("Ranking") as report:
        ranked = search.rank_views(
            data,
            label=label,
            missed_by=replace(analysis.rules, derived=None),  # `data` has those columns
            top=top,
            distinct=not as_json,
            n_jobs=jobs,
            progress=report,
        )
    if as_json:
        print_json([{"x": view.x, "y": view.y, "score": view.score, "box": str(view.box)} for view in ranked])
        return
    rows = [(view.x, view.y, f"{view.score:.3f}", view.box if view.score else "") for view in ranked]
    print_table(["x", "y", "Score", "Best rectangle"], rows, right=["Score"])
    say("\nThe score is the share of its class that the rectangle holds, less the share of the other rows.")


def begin(
    table: str | None,
    table_args: TableArgs,
    rules_file: Path | None,
    out: RulesOut | None = None,
    delta: float = 0.05,
    seal: float | None = None,
) -> "Analysis":
    from luckybox.analysis import Analysis
    from luckybox.guards.seal import keeping_seal
    from luckybox.rules import Multibox
    from luckybox.rules.rule_file import is_sql

    if out and is_sql(out.path):
        if seal:
            raise InputError(
                "A .sql file cannot record a seal, which could then never be opened; name a .json file."
            )
        seal = None if rules_file else 0
    rules = Multibox.load(rules_file) if rules_file else Multibox()
    earlier = out.earlier if out else None
    if earlier and not table_args.drop_seal:
        rules = keeping_seal(rules, earlier)
    rows = table_args.rows(table, rules)
    if out:
        out.require_same_work(rows)
    analysis = Analysis.begin(rows, rules, seal, delta, table_args.drop_seal, replacing=earlier)
    note_rows(analysis)
    return analysis


def _conclude(analysis: "Analysis", out: RulesOut | None, as_json: bool, **more: Any) -> None:
    """Certify, save if asked to, and print."""
    certificate = analysis.certify()
    for line in analysis.remarks:
        note(line)
    if out:
        out.save(analysis.remembered(certificate))
        note(f"Saved to {out.path}.")
    print_rules(analysis.rules, certificate, as_json, **more)


@contextmanager
def searching(description: str) -> Iterator[Callable[[float], None]]:
    """A progress bar. Enter it last, so that a mistake is reported before the wait to compile."""
    from luckybox import search

    if not search.is_compiled():
        note("Compiling the search for this machine. That takes some seconds, the first time only.", now=True)
        with progress("Compiling"):
            search.warm_up()
    with progress(description) as report:
        yield report
