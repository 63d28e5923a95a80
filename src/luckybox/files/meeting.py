"""`Multibox.matched`, for a table that is still in its file."""

from luckybox.files.fetching import fetch
from luckybox.files.infer_types import Settler
from luckybox.files.source import Source
from luckybox.rules import Multibox, matching
from luckybox.table import Column

_TOP_ROWS = 10_000


def matched_to_source(rules: Multibox, source: Source) -> Multibox:
    """Columns are read by their cells alone, since it is the rules that are in question."""
    if not (rules.assumed or rules.derived):
        return rules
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
