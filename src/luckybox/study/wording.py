"""A study's numbers as titled tables with notes: the same in the terminal and in HTML."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from luckybox.study.complexity import CRITERIA
from luckybox.study.findings import Findings, Record
from luckybox.study.markers import Diagnostics, Markers, Picking, Picks
from luckybox.study.standings import ALGORITHMS, Estimate, Standing
from luckybox.words import counted

NONE = "-"
_GAP = 3
_QUALIFIERS = ("Share", "Interval", "p", "p, rivals")
"""Columns that mean nothing away from the one before them."""


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """How many columns, from the left, hold words rather than numbers."""

    def slices(self, width: int) -> Iterator[list[tuple[str, ...]]]:
        """Header and rows as tables within `width`, each with the text columns, so that no number folds."""
        columns = list(zip(self.header, *self.rows, strict=True))
        shown = words = columns[: self.text_columns]
        starts = [i for i in range(len(words), len(columns)) if self.header[i] not in _QUALIFIERS]
        for start, end in pairwise([*starts, len(columns)]):
            needed = sum(max(map(len, each)) + _GAP for each in shown + columns[start:end]) - _GAP
            if needed > width and shown is not words:
                yield list(zip(*shown, strict=True))
                shown = words
            shown = shown + columns[start:end]
        yield list(zip(*shown, strict=True))


def summary(study: Findings) -> list[str]:
    """What was studied, and then what came of it."""
    played = counted(study.rounds, "round")
    if study.rounds < study.planned_rounds:
        played = f"{study.rounds:,} of {study.planned_rounds:,} rounds"
    reading = "as printed" if study.settings.as_printed else "corrected from those"
    zero, one = study.classes
    lines = [
        f"{played} on {study.table}, predicting {study.target} ({zero} or {one}).",
        f'The algorithms are {reading} in Holloway\'s "Imagination Sampling".',
    ]
    for title, sides in study.contests.items():
        lines.append(_ranking(sides) if title == ALGORITHMS else _challenge(title, sides[title].overall))
    return lines


def _ranking(algorithms: Mapping[str, Record]) -> str:
    wins = {name: round(record.overall.wins, 6) for name, record in algorithms.items()}
    most = [name for name in wins if wins[name] == max(wins.values())]
    best = max(algorithms, key=lambda name: algorithms[name].overall.mean_net)
    return (
        f"Among the algorithms, {' and '.join(most)} won most often "
        f"({_wins(wins[most[0]])} of {counted(algorithms[most[0]].overall.rounds, 'round')}) "
        f"and {'' if [best] == most else best + ' '}has the best net score "
        f"({_signed(algorithms[best].overall.mean_net)})."
    )


def _challenge(name: str, own: Standing) -> str:
    line = (
        f"Against the algorithms, {name} won {_wins(own.wins)} of the {counted(own.rounds, 'round')} "
        f"played ({share(own.wins / own.rounds)}), with a net score of {_signed(own.mean_net)}."
    )
    if own.plays > own.rounds:
        line += (
            f" That counts the best drawing of each round. Each alone, they won {_wins(own.wins_alone)} "
            f"of their {own.plays:,} drawings ({share(own.wins_alone / own.plays)})."
        )
    return line


def sections(study: Findings) -> Iterator[Section]:
    for title, sides in study.contests.items():
        yield _standings(title, sides)
    for title, sides in study.contests.items():
        yield _by_size(title, sides, study.settings.sizes)
    yield _errors(study.sides)
    yield _comparisons(study)
    if participants := {name: each for name, each in study.players.items() if each.kind != "algorithm"}:
        yield _participants(participants, study.nicknames)
    theory = study.theory
    yield _diagnostics({name: each.diagnostics for name, each in theory.items()})
    rule = f"A round is flagged for {CRITERIA['section 10']}."
    yield markers_section("Player", {name: each.markers["section 10"] for name, each in theory.items()}, rule)
    yield choice_section("Player", {name: each.choice["section 10"] for name, each in theory.items()})


def contest_name(title: str) -> str:
    return "the algorithms among themselves" if title == ALGORITHMS else f"{title} against the algorithms"


def _standings(title: str, sides: Mapping[str, Record]) -> Section:
    counts = list(sides.values())[-1].overall
    crowded = counts.plays > counts.rounds
    if title == ALGORITHMS:
        note = (
            f"Of {counted(counts.rounds, 'round')}. "
            "A round goes to the best accuracy on the out-of-sample rows that a hypothesis covers. Ties "
            "split it, and covering none never wins. That rewards covering little, so read it beside the "
            "net score: right minus wrong, over all rows. Intervals are 95%."
        )
    else:
        note = f"Every figure is of the {counted(counts.rounds, 'round')} that {title} played."
    if crowded:
        note += (
            " Wins go to the best of all who drew a round, which favours a crowd. Wins alone set each of "
            f"the {counts.plays:,} drawings against the algorithms, which is Holloway's contest."
        )
    return Section(
        f"standings of {title}",
        f"Standings: {contest_name(title)}",
        note,
        [
            *("Player", "Wins", "Share"),
            *(("Wins alone", "Share") if crowded else ()),
            *("Accuracy", "Interval", "Coverage", "Net", "Interval"),
        ],
        [
            [
                name,
                *_won(record.overall.wins, counts.rounds),
                *(_won(record.overall.wins_alone, counts.plays) if crowded else ()),
                share(record.overall.mean_accuracy),
                _interval(record.accuracy, "{:.1%}", within=(0, 1)),
                share(record.overall.mean_coverage),
                _signed(record.overall.mean_net),
                _interval(record.net, within=(-1, 1)),
            ]
            for name, record in sides.items()
        ],
    )


def _by_size(title: str, sides: Mapping[str, Record], sizes: Sequence[int]) -> Section:
    def cells(standing: Standing | None) -> list[str]:
        if standing is None:
            return [NONE] * 6
        accuracies = standing.max_accuracy, standing.mean_accuracy, standing.min_accuracy
        plain = [_number(value, ".2f") for value in (*accuracies, standing.mean_coverage)]
        return [_wins(standing.wins_alone), *plain, _signed(standing.mean_net, 2)]

    rows = []
    for name, record in sides.items():
        columns = map(cells, [record.overall, *map(record.by_size.get, sizes)])
        titles = (
            [name, *[""] * 5],
            ["Wins" if title == ALGORITHMS else "Wins alone", "Max", "Mean", "Min", "Coverage", "Net"],
        )
        rows += list(zip(*titles, *columns, strict=True))
    note = "Holloway's Table 10.2, with coverage and net score added. Max, mean and min are of accuracy."
    header = ["Player", "", "All", *map(str, sizes)]
    return Section(f"sizes of {title}", f"By sample size: {contest_name(title)}", note, header, rows, 2)


def _errors(sides: Mapping[str, Record]) -> Section:
    def cells(each: Standing) -> list[str]:
        seen = each.mean_e_in, each.mean_train_coverage, each.mean_e_test, each.mean_validation_coverage
        return [*map(share, (*seen, each.mean_e_out, each.mean_coverage)), str(each.uncovered_rounds)]

    return Section(
        "errors",
        "Errors",
        "Mean error on the covered training, validation and out-of-sample rows, each beside its coverage. "
        "Each player's are of the rounds that it played.",
        ["Player", "E_in", "Coverage", "E_test", "Coverage", "E_out", "Coverage", "Rounds covering none"],
        [[name, *cells(record.overall)] for name, record in sides.items()],
    )


def _comparisons(study: Findings) -> Section:
    return Section(
        "comparisons",
        "Head to head",
        "Differences on the rounds that both played. The samples of a pair are nested, and one participant's "
        "rounds are alike, so tests and intervals count pairs and participants, not rounds. They are about "
        "this table, and are not adjusted for making several comparisons.",
        ["Player", "Against", "Ahead", "Behind", "p", "Accuracy", "Interval", "p", "Net", "Interval", "p"],
        [
            [
                *(each.first, each.second, str(each.ahead), str(each.behind), p_value(each.lead.p)),
                *_tested(each.accuracy, 1),
                *_tested(each.net, 2),
            ]
            for each in study.comparisons
        ],
        2,
    )


def _participants(records: Mapping[str, Record], nicknames: Mapping[str, str]) -> Section:
    return Section(
        "participants",
        "Participants",
        "Wins are against everyone who played the same round; wins alone are against the algorithms only.",
        ["Participant", "Nickname", "Rounds", "Wins", "Wins alone", "Accuracy", "Coverage", "Net"],
        [
            [
                *(name, nicknames.get(name, ""), str(record.overall.rounds)),
                *(_wins(record.overall.wins), _wins(record.overall.wins_alone)),
                *(share(record.overall.mean_accuracy), share(record.overall.mean_coverage)),
                _signed(record.overall.mean_net),
            ]
            for name, record in records.items()
        ],
        2,
    )


def _diagnostics(sides: Mapping[str, Diagnostics]) -> Section:
    return Section(
        "diagnostics",
        "Complexity diagnostics (not bounds)",
        "Medians over rounds. These are Holloway's measures, and they guarantee nothing. D1 is infinite "
        "when a box is all wrong. D2 and the Occam boundary use the validation error; acc takes D1 as the "
        "complexity.",
        ["Player", "Boxes", "D1", "D2", "acc", "Occam boundary"],
        [
            [
                *(name, f"{each.boxes:,g}", _number(each.d1, ",.1f"), _number(each.d2, ",.1f")),
                *(_number(each.acc, ".3f"), _number(each.occam_boundary, ",.1f")),
            ]
            for name, each in sides.items()
        ],
    )


def markers_section(what: str, results: Mapping[str, Markers], rule: str) -> Section:
    header = [
        what,
        "Flagged",
        "At a minimum",
        "Base rate",
        "Gain's interval",
        "p",
        "Accuracy",
        "Unflagged",
        "p",
    ]
    against = "unflagged rounds"
    if any(each.p_rivals is not None for each in results.values()):
        header.append("p, rivals")
        against += " and against rival algorithms"
    return Section(
        "markers",
        "Do flagged rounds sit at a minimum of E_out?",
        f"{rule} Pure noise has a minimum in a third of rounds. The gain over the base rate has an interval "
        "that respects the nesting. The p-values are Holloway's tests, which ignore it: binomial against "
        f"the base rate, then t-tests of accuracy against {against}.",
        header,
        [
            [
                name,
                f"{each.flagged:,} of {each.rounds:,}",
                share(each.flagged_minima / each.flagged if each.flagged else None),
                share(each.minima / each.rounds if each.rounds else None),
                *(_interval(each.minima_gain, "{:+z.0%}", within=(-1, 1)), p_value(each.p_minima)),
                *(share(each.mean_accuracy), share(each.unflagged_accuracy)),
                *(p_value(each.p_unflagged), p_value(each.p_rivals)),
            ][: len(header)]
            for name, each in results.items()
        ],
    )


def choice_section(what: str, results: Mapping[str, Picking]) -> Section:
    def rows(name: str, each: Picking) -> Iterator[list[str]]:
        def cells(picks: Picks) -> list[str]:
            return [share(picks.accuracy), share(picks.coverage), _signed(picks.net)]

        series = f"{each.flagged_series:,} of {each.series:,}"
        if not each.flagged_series:
            yield [name, "nothing flagged", series, *[""] * 5]
            return
        gains = _interval(each.accuracy_gain, "{:+z.1%}", within=(-1, 1)), _interval(each.net_gain)
        yield [name, "gradient", series, *cells(each.gradient), "", ""]
        yield ["", "certificate", "", *cells(each.certificate), *gains]
        yield ["", "largest sample", "", *cells(each.largest), "", ""]

    return Section(
        "choice",
        "Choosing by certificate or by gradient",
        "From each series of growing samples in which a round is flagged, one hypothesis is picked: the last "
        "flagged, the one with the lowest 95% error bound on the validation rows, or simply the last. Gains "
        "are the certificate's over the gradient's, out of sample, as 95% intervals.",
        [what, "Picked by", "Series", "Accuracy", "Coverage", "Net", "Accuracy gain", "Net gain"],
        [row for name, each in results.items() for row in rows(name, each)],
        2,
    )


def share(value: float | None) -> str:
    return _number(value, ".1%")


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else _number(p, ".3f")


def _number(value: float | None, style: str) -> str:
    return NONE if value is None else format(value, style)


def _signed(value: float | None, digits: int = 3) -> str:
    return _number(value, f"+z.{digits}f")


def _wins(wins: float | None) -> str:
    return _number(wins, ",.1f").removesuffix(".0")


def _won(wins: float, out_of: int) -> tuple[str, str]:
    return _wins(wins), share(wins / out_of)


def _interval(estimate: Estimate, style: str = "{:+z.3f}", within: tuple[float, float] = (-2, 2)) -> str:
    if estimate.low is None or estimate.high is None:
        return NONE
    return f"{style.format(max(estimate.low, within[0]))} to {style.format(min(estimate.high, within[1]))}"


def _tested(estimate: Estimate, largest: float) -> tuple[str, str, str]:
    return _signed(estimate.mean), _interval(estimate, within=(-largest, largest)), p_value(estimate.p)
