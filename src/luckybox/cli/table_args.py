"""The options of every command that reads a labelled table, declared once."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from functools import wraps
from itertools import filterfalse
from typing import TYPE_CHECKING, Annotated, Any

import typer

from luckybox.cli.output import note
from luckybox.cli.read_args import EXAMPLE, ReadArgs, watched
from luckybox.errors import InputError

if TYPE_CHECKING:
    from luckybox.certificate import Certificate
    from luckybox.certificate.result import Basis
    from luckybox.files.reader import Reader, Roles
    from luckybox.files.source import Source
    from luckybox.rules import Multibox
    from luckybox.table import Dataset

TABLE_HELP = "A CSV, TSV, Parquet, JSON Lines or xlsx file; or example:payments, :cancer or :noise."
TableArgument = Annotated[str | None, typer.Argument(help=TABLE_HELP, show_default=False)]


def _option(text: str, metavar: str | None = "COL", *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="The table")


@dataclass
class TableArgs(ReadArgs):
    target: Annotated[str | None, _option('The column of labels, or an expression: "loss > 1000".')] = None
    group: Annotated[str | None, _option("What rows have in common, such as a customer.")] = None
    time: Annotated[str | None, _option("When each row happened. The latest rows are sealed.")] = None
    independent: Annotated[
        bool, _option("Your word that rows which look copied or grouped are not.", None, "--independent")
    ] = False
    leave_out: Annotated[list[str] | None, _option("A column that no rule may use. Repeatable.")] = None
    sample: Annotated[int | None, _option("Work on this many random rows, and certify on all.", "N")] = None

    _origin: dict[str, str | None] = field(default_factory=dict, init=False)
    _whole: str | None = field(default=None, init=False)
    """A glimpse of the whole table, if the last dataset was only a sample of it."""

    def dataset(
        self, table: str | None, rules: "Multibox | None" = None, *, learning: bool = True
    ) -> "Dataset":
        """Read `table`, or the built-in example, and say what was read. A huge table gives a sample."""
        from luckybox.table import Table, prepare
        from luckybox.table.examples import parse_example

        if not self._is_example(table):
            with self.source(table or EXAMPLE) as source:
                return self._read(self._reader(source, rules, learning))
        example = parse_example((table or EXAMPLE).removeprefix(EXAMPLE))
        whole = Table([*example.table, example.labels], example.n_rows)
        data = prepare(whole, **asdict(self._roles(rules, example.labels.name)), learning=learning)
        return self._told(replace(data, notes=(*example.notes, *data.notes)))

    @staticmethod
    def note_leaks(visible: "Dataset") -> None:
        """Name the columns that give the target away. `dataset` cannot, since rows may yet be sealed."""
        from luckybox.table.screening import is_leak_note

        for line in filter(is_leak_note, visible.notes):
            note(line)

    def is_sample(self) -> bool:
        """Whether the last dataset was only a sample of its table."""
        return self._whole is not None

    def stamp(self, rules: "Multibox") -> "Multibox":
        """`rules`, remembering the last dataset's target, group and time, and the table it was drawn from."""
        seen = tuple(dict.fromkeys([*rules.origin.seen, *filter(None, [self._whole])]))
        return rules.with_origin(**self._origin, seen=seen)

    def certify(
        self,
        table: str | None,
        rules: "Multibox",
        delta: float = 0.05,
        *,
        fresh: bool = False,
        data: "Dataset | None" = None,
    ) -> "tuple[Certificate, Dataset | None]":
        """Certify on every row that is not sealed: in memory if the table is small, and streamed if not.

        `data` is what `dataset` gave, if it was called. With none, a streamed table returns none.
        """
        from luckybox.certificate.stream import certify_file, certify_held, should_stream

        basis: Basis = "fresh" if fresh else "seen"
        if not self._is_example(table) and (data is None or self.is_sample()):
            with self.source(table or EXAMPLE) as source:
                reader = self._reader(source, rules, learning=False)
                if should_stream(rules, source, sampled=bool(self.sample) or self.is_sample()):
                    with watched(source, "Counting"):
                        certificate = certify_file(rules, reader, delta, basis)
                    note(f"Counted all {certificate.n_rows:,} labelled rows of {source.title}.")
                    for line in () if data else reader.settler.notes:
                        note(line)
                    return certificate, data
                data = data or self._read(reader)
        data = data or self.dataset(table, rules, learning=False)
        return certify_held(rules, data, self._whole, delta, basis), data

    def _is_example(self, table: str | None) -> bool:
        """An example goes through DuckDB, as a file does, only to be sampled."""
        return (table or EXAMPLE).startswith(EXAMPLE) and self.sample is None

    def _roles(self, rules: "Multibox | None", usual_target: str) -> "Roles":
        from luckybox.files.reader import Roles
        from luckybox.rules.provenance import Provenance

        origin = rules.origin if rules else Provenance()
        target = self.target or origin.target or usual_target
        group = self.group or (None if self.independent else origin.group)
        return Roles(target, group, self.time or origin.time, self.independent, self.leave_out or ())

    def _reader(self, source: "Source", rules: "Multibox | None", learning: bool) -> "Reader":
        from luckybox.files.predictions import reader_for

        return reader_for(rules, source, self._roles(rules, source.usual_target), learning)

    def _read(self, reader: "Reader") -> "Dataset":
        if self.sample is not None and self.sample < 2:
            raise InputError(f"--sample takes a number of rows, such as 100000, not {self.sample}.")
        n_rows = self.sample or reader.rows_that_fit
        with watched(reader.source, "Reading"):
            data = reader.dataset(n_rows)
            self._whole = reader.glimpse() if n_rows and n_rows < reader.n_labelled else None
        return self._told(data)

    def _told(self, data: "Dataset") -> "Dataset":
        from luckybox.table.screening import is_leak_note

        roles = {"target": data.labels, "group": data.groups, "time": data.times}
        self._origin = {role: None if column is None else column.name for role, column in roles.items()}
        for line in filterfalse(is_leak_note, data.notes):
            note(line)
        return data


def with_table_args(command: Callable[..., None]) -> Callable[..., None]:
    """Let Typer see a command's parameter `table_args` as one option for each field of its class."""
    signature = inspect.signature(command, eval_str=True)
    kind = signature.parameters["table_args"].annotation
    options = sorted(
        (each for each in fields(kind) if each.init), key=lambda each: hasattr(ReadArgs, each.name)
    )
    named = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        each.replace(kind=named) for each in signature.parameters.values() if each.name != "table_args"
    ]
    parameters += [
        inspect.Parameter(each.name, named, default=each.default, annotation=each.type) for each in options
    ]

    @wraps(command)
    def expanded(**arguments: Any) -> None:
        table_args = kind(**{each.name: arguments.pop(each.name) for each in options})
        command(table_args=table_args, **arguments)

    expanded.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded
