"""Sealed rows: kept from every eye and search until they are opened, once."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate.certifier import Certifier, remember
from luckybox.certificate.result import Certificate
from luckybox.dependence.doubts import equal_rows, find_doubts, suspected_groups
from luckybox.errors import InputError
from luckybox.guards.seen_tables import has_seen
from luckybox.rules import Multibox
from luckybox.rules.provenance import Seal
from luckybox.table import Categories, Dataset, Table, prepare
from luckybox.table.screening import with_leaks_noted
from luckybox.table.shuffle import fingerprint, sealed_rows

TIME_FRACTION = 0.2
"""How much is sealed where a time column is named but no share is."""


def begin(rules: Multibox, data: Dataset, fraction: float | None = None) -> Multibox:
    """`rules`, ready to be drawn or fitted on `data`, with `fraction` of its rows sealed if that is new.

    A seal made on another table is given up, since the rows it kept may be among these.
    """
    seal = rules.origin.seal
    if seal and not seal.opened:
        if seal.fingerprint != fingerprint(data):
            return rules.with_origin(seal=replace(seal, opened=True))
        if fraction not in (None, seal.fraction):
            raise InputError(
                f"These rules already have {seal.fraction} of this table sealed; that cannot change."
            )
        return rules
    if seal:
        return rules  # a seal is had once; the same command may be run again, on rows that all count as seen
    if fraction is None:
        fraction = TIME_FRACTION if data.times is not None and not _may_have_seen(rules, data) else 0
    if not 0 <= fraction < 1:
        raise InputError(f"The share to seal must be below 1, such as 0.2, not {fraction}.")
    if fraction == 0:
        return rules
    if _may_have_seen(rules, data):
        raise InputError("These rules may have seen every row, so none can be sealed; start a new rule file.")
    doubts = [] if data.times is not None else [doubt for doubt in find_doubts(data) if doubt.discounted]
    seal = Seal(fraction, fingerprint(data), together=doubts[-1].columns if doubts else ())
    if not _sealed(seal, data).any():
        raise InputError(f"Sealing {fraction} of this table seals no row; seal a larger share.")
    return rules.with_origin(seal=seal)


def visible(rules: Multibox, data: Dataset) -> Dataset:
    """The rows that may be looked at: all of them, unless a seal on this very table is still closed."""
    seal = rules.origin.seal
    if not seal or seal.opened or seal.fingerprint != fingerprint(data):
        return data
    seen = data.take(~_sealed(seal, data))
    # A category that occurs only among the sealed rows would give itself away as an empty level.
    columns = (column.compact() if isinstance(column, Categories) else column for column in seen.table)
    return with_leaks_noted(replace(seen, table=Table(columns, seen.n_rows)))


def kept_closed(rules: Multibox, data: Dataset) -> Dataset:
    """`visible`, for a caller with no rule file in which to record that the seal is spent.

    Another table might hold the sealed rows, so it is refused.
    """
    origin = rules.origin
    if not origin.seal or origin.seal.opened:
        return data
    seen = visible(rules, data)
    if seen is data:  # perhaps the same table, with the roles of its columns left unsaid
        table = data.table.select(name for name in data.table.names if name != origin.target)
        group, time = (name if name in table.names else None for name in (origin.group, origin.time))
        named = prepare(table, data.labels, group=group or data.groups, time=time, learning=False)
        named = replace(named, weights=data.weights, independent=data.independent)
        seen = visible(rules, named)
    if seen.n_rows == data.n_rows:
        raise InputError(
            "These rules keep rows sealed, and this is not the very table that was sealed. Give that table, "
            "or open the seal first; or, to certify on rows that are new, pass fresh=True."
        )
    return seen


def open_seal(rules: Multibox, data: Dataset, delta: float = 0.05) -> tuple[Multibox, Certificate]:
    """Certify on the sealed rows. Save the returned rules before showing the certificate to anyone."""
    seal = rules.origin.seal
    if seal is None:
        raise InputError("These rules have no sealed rows; seal some with --seal when you draw or fit.")
    if seal.opened:
        raise InputError("This seal has been opened already, so all its rows count as seen.")
    if seal.fingerprint != fingerprint(data):
        raise InputError(
            "This is not the table that was sealed, or it has changed, so its rows count as seen."
        )
    sealed = _sealed(seal, data)
    unseen = sealed.copy()
    for groups in suspected_groups(data, find_doubts(data)):  # a row whose twin was visible has been seen
        unseen &= groups.take(~sealed).counts[groups.codes] == 0
    if not unseen.any():
        raise InputError(
            "Every sealed row has a copy or a repeated ID among the seen rows, so the seal stays closed; "
            "if that is by chance, give --independent."
        )
    certificate = Certifier(data.take(unseen), delta, "sealed").certify(rules)
    return remember(rules, data, certificate).with_origin(seal=replace(seal, opened=True)), certificate


def _sealed(seal: Seal, data: Dataset) -> NDArray[np.bool_]:
    if seal.together:
        data = replace(data, groups=equal_rows(data.table.select(seal.together)))
    return sealed_rows(data, seal.fraction)


def _may_have_seen(rules: Multibox, data: Dataset) -> bool:
    return bool(rules.boxes) or has_seen(rules, data)
