"""`Multibox.matched`, for a table that is still in its file."""

from dataclasses import replace

from luckybox.files.fetching import fetch
from luckybox.files.infer_types import Settler
from luckybox.files.source import Source
from luckybox.rules import Multibox, matching
from luckybox.table import Column
from luckybox.table.screening import folded

_TOP_ROWS = 10_000


def matched_to_source(rules: Multibox, source: Source) -> Multibox:
    """Columns are read by their cells alone, since it is the rules that are in question."""
    if not (rules.assumed or rules.derived):
        return rules
    if not source.is_typed:
        rules = replace(
            rules, assumed=tuple(each for each in rules.assumed if not _stays_text(each, rules, source))
        )
    settler = Settler(source, {}, optional=list(source.aliases))

    def read(name: str, shape: str) -> Column:
        rows = shape.format(source.aliases[name])
        return settler.run(lambda: fetch(settler, [name], {}, rows)[0][0])

    return matching.matched(
        rules,
        source.aliases,
        lambda name: read(name, "(SELECT DISTINCT {0} FROM raw ORDER BY ALL)"),
        lambda name: read(name, f"(SELECT {{0}} FROM raw WHERE {{0}} IS NOT NULL LIMIT {_TOP_ROWS})"),
    )


def _stays_text(assumed: matching.Assumption, rules: Multibox, source: Source) -> bool:
    """A text file has no types, so '7995' tests its cells as written, unless they are written as 7995.0."""
    name = assumed.columns[0]
    if assumed.about != "quotes" or (rules.used_derived and name in rules.used_derived.inputs):
        return False
    aliases = (alias for each, alias in source.aliases.items() if folded(each) == folded(name))
    return any(cell and cell.strip().isdecimal() for alias in aliases for cell in source.head.get(alias, ()))
