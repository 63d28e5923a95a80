"""Everything that a study's report says, as numbers."""

from dataclasses import asdict, dataclass
from typing import Any

from luckybox.errors import InputError
from luckybox.study import markers, standings
from luckybox.study.complexity import CRITERIA, Criterion
from luckybox.study.markers import Diagnostics, Markers, Picking
from luckybox.study.scoring import Kind, Play
from luckybox.study.settings import Settings
from luckybox.study.standings import Estimate, HeadToHead, Standing, grouped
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
    wins_alone: float | None
    """Participants' wins against the algorithms, each as if nobody else had taken part."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            **asdict(self.overall),
            "wins_alone": self.wins_alone,
            "accuracy_interval": [self.accuracy.low, self.accuracy.high],
            "net_interval": [self.net.low, self.net.high],
            "by_size": {size: asdict(standing) for size, standing in self.by_size.items()},
        }


@dataclass(frozen=True)
class Theory:
    """The chapter's sections 8 to 10, applied to one side."""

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
    sides: dict[str, Record]
    comparisons: list[HeadToHead]
    theory: dict[str, Theory]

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
            "comparisons": [asdict(comparison) for comparison in self.comparisons],
            "theory": {name: asdict(theory) for name, theory in self.theory.items()},
        }


def analyse(store: Store) -> Findings:
    plays = store.plays()
    if not plays:
        raise InputError(f"No round has been played yet; run `luckybox study run {store.folder}` first.")
    shares, sides = standings.win_shares(plays), standings.by_side(plays)
    by_algorithms = [play for play in plays if play.player.kind == "algorithm"]
    algorithms = standings.by_round(by_algorithms)

    def record(own: list[Play]) -> Record:
        kind, by_size = own[0].player.kind, grouped(own, lambda play: play.size)
        return Record(
            kind,
            standings.standing(own, shares),
            {size: standings.standing(by_size[size], shares) for size in sorted(by_size)},
            standings.estimate(own, [play.out.accuracy for play in own]),
            standings.estimate(own, [play.out.net for play in own]),
            None if kind == "algorithm" else standings.wins_alone(own, algorithms),
        )

    return Findings(
        table=store.table_name,
        target=store.target,
        classes=store.classes,
        settings=store.settings,
        rounds=len(standings.by_round(plays)),
        planned_rounds=len(store.columns) * len(store.settings.sizes),
        plays=plays,
        players={name: record(own) for name, own in grouped(plays, lambda play: play.player.name).items()},
        nicknames=store.nicknames(),
        sides={name: record(own) for name, own in sides.items()},
        comparisons=standings.comparisons(sides),
        theory={
            name: Theory.of(own, [play for play in by_algorithms if play.player.name != name])
            for name, own in sides.items()
        },
    )
