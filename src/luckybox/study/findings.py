"""Everything that a study's report says, as numbers."""

from dataclasses import asdict, dataclass
from math import isinf
from typing import Any

from luckybox.errors import InputError
from luckybox.study import markers, standings
from luckybox.study.complexity import CRITERIA, Criterion
from luckybox.study.markers import Diagnostics, Markers, Picking
from luckybox.study.scoring import Kind, Play
from luckybox.study.settings import Settings
from luckybox.study.standings import Contest, Estimate, HeadToHead, Standing, grouped
from luckybox.study.store import Store

VERSION = 1


@dataclass(frozen=True)
class Record:
    """Of one player, or of one side."""

    kind: Kind
    overall: Standing
    by_size: dict[int, Standing]
    accuracy: Estimate
    net: Estimate

    @classmethod
    def of(cls, own: list[Play], contest: Contest) -> "Record":
        by_size = grouped(own, lambda play: play.size)
        return cls(
            own[0].player.kind,
            standings.standing(own, contest),
            {size: standings.standing(by_size[size], contest) for size in sorted(by_size)},
            standings.estimate(own, [play.out.accuracy for play in own]),
            standings.estimate(own, [play.out.net for play in own]),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            **asdict(self.overall),
            "accuracy_interval": [self.accuracy.low, self.accuracy.high],
            "net_interval": [self.net.low, self.net.high],
            "by_size": {size: asdict(standing) for size, standing in self.by_size.items()},
        }


@dataclass(frozen=True)
class Theory:
    """Holloway's sections 8 to 10, applied to one side."""

    diagnostics: Diagnostics
    markers: dict[Criterion, Markers]
    choice: dict[Criterion, Picking]

    @classmethod
    def of(cls, plays: list[Play], rivals: list[Play]) -> "Theory":
        return cls(
            markers.diagnostics(plays),
            {criterion: markers.markers(plays, criterion, rivals) for criterion in CRITERIA},
            {criterion: markers.choice(plays, criterion) for criterion in CRITERIA},
        )


@dataclass(frozen=True)
class Findings:
    table: str
    target: str
    classes: list[str]
    settings: Settings
    rounds: int
    planned_rounds: int
    plays: list[Play]
    players: dict[str, Record]
    nicknames: dict[str, str]
    contests: dict[str, dict[str, Record]]
    """The sides of each of `standings.contests`."""
    comparisons: list[HeadToHead]
    theory: dict[str, Theory]

    @property
    def sides(self) -> dict[str, Record]:
        """Each side once, on all the rounds that it played."""
        ranked = self.contests.get(standings.ALGORITHMS, {})
        return ranked | {name: sides[name] for name, sides in self.contests.items() if name in sides}

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is valid JSON."""
        return {
            "version": VERSION,
            "table": self.table,
            "target": self.target,
            "classes": self.classes,
            "settings": self.settings.model_dump(mode="json") | {"penalty": str(self.settings.penalty)},
            "rounds": self.rounds,
            "planned_rounds": self.planned_rounds,
            "oracles": {name: record.to_dict() for name, record in self.players.items()},
            "nicknames": self.nicknames,
            "teams": {
                name: record.to_dict() for name, record in self.sides.items() if record.kind != "algorithm"
            },
            "contests": {
                contest: {name: record.to_dict() for name, record in sides.items()}
                for contest, sides in self.contests.items()
            },
            "comparisons": [asdict(comparison) for comparison in self.comparisons],
            "theory": {
                name: asdict(theory, dict_factory=_spelling_infinity) for name, theory in self.theory.items()
            },
        }


def _spelling_infinity(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON has no number for it."""
    return {
        name: str(value) if isinstance(value, float) and isinf(value) else value for name, value in fields
    }


def analyse(store: Store) -> Findings:
    plays = store.plays()
    if not plays:
        raise InputError(f"No round has been played yet; run `luckybox study run {store.folder}` first.")
    everyone, sides = standings.overall(plays), standings.by_side(plays)
    by_algorithms = [play for play in plays if play.player.kind == "algorithm"]
    by_player = grouped(plays, lambda play: play.player.name)
    return Findings(
        table=store.table_name,
        target=store.target,
        classes=store.classes,
        settings=store.settings,
        rounds=len(standings.by_round(plays)),
        planned_rounds=len(store.columns) * len(store.settings.sizes),
        plays=plays,
        players={name: Record.of(own, everyone) for name, own in by_player.items()},
        nicknames=store.nicknames(),
        contests={
            title: {name: Record.of(own, contest) for name, own in standings.by_side(contest.plays).items()}
            for title, contest in standings.contests(plays).items()
        },
        comparisons=standings.comparisons(sides),
        theory={
            name: Theory.of(own, [play for play in by_algorithms if play.player.name != name])
            for name, own in sides.items()
        },
    )
