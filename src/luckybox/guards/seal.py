"""Sealed rows: kept from every eye and search until they are opened, once."""

from dataclasses import asdict, replace

import numpy as np
from numpy.typing import NDArray

from luckybox.dependence.doubts import Dependence
from luckybox.dependence.units import Units, as_they_appear
from luckybox.errors import InputError
from luckybox.rules import Multibox
from luckybox.rules.provenance import Seal
from luckybox.table import Categories, Dataset, Table
from luckybox.table.screening import screen, with_summary
from luckybox.table.shuffle import fingerprint, first_rows, has_fingerprint, sealed_groups, sealed_rows

TIME_FRACTION = 0.2
"""How much is sealed where a time column is named but no share is."""


def closed_seal(rules: Multibox) -> Seal | None:
    seal = rules.origin.seal
    return seal if seal and not seal.opened else None


def keeping_seal(rules: Multibox, earlier: Multibox) -> Multibox:
    """`rules`, which are to overwrite `earlier`, with any seal that is still closed there."""
    seal = closed_seal(earlier)
    if seal is None or seal == rules.origin.seal:
        return rules
    if rules.boxes or rules.origin.seal:
        raise InputError(
            "The file to be replaced keeps rows sealed, which these rules may have seen; "
            "name another file, or give --drop-seal."
        )
    return rules.with_origin(
        seal=seal, group=earlier.origin.group, time=earlier.origin.time, reading=earlier.origin.reading
    )


def new_seal(data: Dataset, fraction: float, is_sample: bool = False) -> Seal:
    if not 0 < fraction < 1:
        raise InputError(f"The share to seal must be below 1, such as 0.2, not {fraction}.")
    units = Dependence(data).units
    if units and (units.kind == "group" or (units.kind == "blocks" and data.times is not None)):
        units = None  # named groups, and the latest rows, stay together anyway
    sample = data.n_rows if is_sample else None
    stored = asdict(units) | {"columns": list(units.columns)} if units else None
    seal = Seal(fraction, fingerprint(data), sample=sample, units=stored, version=2)
    if not _is_sealed(seal, data).any():
        raise InputError(f"Sealing {fraction} of this table seals no row; seal a larger share.")
    return seal


def sealed_table(seal: Seal, data: Dataset) -> Dataset:
    """The rows of which `seal` keeps a share. Any other table might hold them, so it is refused."""
    if seal.sample and seal.sample < data.n_rows:
        data = data.take(np.sort(first_rows(data.n_rows, seal.sample)))
    if not has_fingerprint(data, seal.fingerprint):
        raise InputError(
            "These rules keep rows sealed, and this is not the very table that was sealed, though it may "
            "hold them. Give that table; or --fresh, to check rows that are all new; or --drop-seal, to "
            "give the seal up (fresh=True or drop_seal=True in Python)."
        )
    return data


def visible_rows(seal: Seal, table: Dataset) -> Dataset:
    """What may be looked at. Nothing in it, not even an empty category, tells of the sealed rows."""
    seen = table.take(~_is_sealed(seal, table))
    columns = (column.compact() if isinstance(column, Categories) else column for column in seen.table)
    if table.between and not seen.labels.counts.all():
        raise InputError(
            f"The seal hides all of one group of {table.between!r}; seal fewer rows, or none with --seal 0."
        )
    seen = replace(seen, table=Table(columns, seen.n_rows), labels=seen.labels.compact())
    notes = tuple(note for note in seen.notes if note not in seen.findings)
    roles = frozenset(column.name for column in (seen.groups, seen.times) if column is not None)
    rescreened = screen(with_summary(replace(seen, notes=notes, left_out=roles)))
    return replace(rescreened, left_out=rescreened.left_out | seen.left_out)


def unseen_rows(seal: Seal, table: Dataset) -> Dataset:
    """The sealed rows, less those whose twin was visible.

    They may be too few to show how they hang together, so they are grouped as the whole table suggests.
    """
    sealed = _is_sealed(seal, table)
    dependence, unseen = Dependence(table), sealed.copy()
    units = dependence.units if table.groups is None else None
    groups = table.groups if units is None else units.as_groups(table)
    if units and groups is not None and units.kind != "blocks":
        unseen &= groups.take(~sealed).counts[groups.codes] == 0
    if not unseen.any():
        raise InputError(
            "Every sealed row has a copy or a repeated ID among the seen rows, so the seal stays closed; "
            "if that is by chance, give --independent."
        )
    if units is None:
        return table.take(unseen)
    others = tuple((each.text, each.cure) for each in dependence.general if each.units != units)
    return replace(table, groups=groups, doubts=others).take(unseen)


def _is_sealed(seal: Seal, table: Dataset) -> NDArray[np.bool_]:
    if seal.units or seal.together:
        units = Units(**seal.units) if seal.units else Units("copies", seal.together)
        table = replace(table, groups=units.as_groups(table))
    if seal.version > 1 and table.groups is not None and table.times is not None:
        return sealed_groups(as_they_appear(table.groups.codes), table.times.values, seal.fraction)
    return sealed_rows(table, seal.fraction)
