"""Put more derived columns on offer to a list, without changing what its boxes mean."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from luckybox.errors import InputError
from luckybox.rules.matching import Assumption
from luckybox.table.derived import Derivation, Derived
from luckybox.table.formula import Formula
from luckybox.table.screening import folded
from luckybox.table.target import target_columns

if TYPE_CHECKING:
    from luckybox.rules.multibox import Multibox


def with_definition(rules: "Multibox", name: str, expression: str, names: Collection[str]) -> "Multibox":
    """`names` are the table's own columns. What they hold is settled when the rules meet it."""
    offered = rules.derived.formulas if rules.derived else ()
    target = target_columns(rules.origin.target, names) if rules.origin.target else ()
    known = [each for each in offered if each.name != name]
    formula = Formula.parse(name, expression, [*names, *target], known)
    if leaked := [each for each in formula.inputs if each in target]:
        raise InputError(f"The formula {name!r} uses {leaked[0]!r}, which gives the target; leave it out.")
    if not formula.inputs:
        raise InputError(f"The formula {name!r} names no column; write one such as: amount / income")
    if not name.strip() or folded(name) in map(folded, [*names, *target]):
        raise InputError(f"{name!r} is blank or names a column of the table; give the formula another name.")
    if any((each.name, each.untyped) == (name, formula.untyped) for each in offered):
        return rules
    kinds = Assumption("kinds", formula.inputs, name)
    return replace(with_derivation(rules, formula), assumed=(*rules.assumed, kinds))


def with_derivation(rules: "Multibox", new: Derivation) -> "Multibox":
    """It takes the place of one with its name, unless a box tests that."""
    offered = rules.derived.derivations if rules.derived else ()
    if new in offered:
        return rules
    kept = [each for each in offered if each.outputs != new.outputs]
    if len(kept) < len(offered) and any(each.column in new.outputs for each in rules.conditions):
        raise InputError(f"These rules test another {new.outputs[0]!r}; give the new one another name.")
    if isinstance(new, Formula):
        new = new.inlining([each for each in kept if isinstance(each, Formula)])
    return replace(rules, derived=Derived([*kept, new]))
