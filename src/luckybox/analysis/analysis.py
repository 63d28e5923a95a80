"""One analysis, one answer: the rows, the rules, the goal and the seal, and all that is done with them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from luckybox.analysis.rows import HeldRows, Request, TableRows
from luckybox.certificate import Certificate, Certifier
from luckybox.certificate.certificate import Basis
from luckybox.certificate.certifier import check_delta
from luckybox.certificate.reserve import newest
from luckybox.errors import InputError
from luckybox.goals import BalancedAccuracy, Goal, default_goal, goal_from_json, goal_to_json
from luckybox.guards import seal as sealing
from luckybox.rules import Multibox
from luckybox.rules.provenance import Promise, Seal
from luckybox.table import Dataset, Level
from luckybox.table.screening import leak_notes, listing

if TYPE_CHECKING:
    from luckybox.analysis.searching import Curve, Share
    from luckybox.search import Suggestion


@dataclass(frozen=True)
class Analysis:
    """These rules on this table. It never changes: each step gives another, which shares the rows."""

    rows: TableRows
    rules: Multibox
    """With all that they remember of how they were made."""
    delta: float = 0.05
    basis: Basis = "seen"
    remarks: tuple[str, ...] = ()
    """What the last step decided on the user's behalf."""

    @staticmethod
    def begin(
        rows: TableRows | Dataset,
        rules: Multibox | None = None,
        seal: float | None = None,
        delta: float = 0.05,
        drop_seal: bool = False,
        replacing: Multibox | None = None,
    ) -> "Analysis":
        """Start or go on with work on `rows`, sealing the share `seal` of them if that is new.

        A closed seal stays closed, and any other table than its own is refused, unless it is dropped.
        `replacing` are the rules in the file that the result will overwrite.
        """
        analysis = Analysis._of(rows, rules or Multibox(), delta)
        if (closed := sealing.closed_seal(analysis.rules)) and drop_seal:
            dropped = analysis._with_origin(seal=replace(closed, opened=True))
            return replace(dropped, remarks=("The seal is given up, so every row counts as seen.",))
        if closed:
            analysis.rows.sealed_table(closed)
            if seal not in (None, closed.fraction):
                raise InputError(
                    f"These rules have {closed.fraction} of this table sealed; that cannot change."
                )
            return analysis
        return (analysis._replacing(replacing) if replacing else analysis)._sealing(seal)

    @staticmethod
    def look(rows: TableRows | Dataset, rules: Multibox, delta: float = 0.05) -> "Analysis":
        """`begin`, for a caller that saves nothing, and so must seal nothing."""
        return Analysis.begin(rows, rules, None if sealing.closed_seal(rules) else 0, delta)

    @staticmethod
    def of_frame(
        frame: Any,
        target: Any,
        rules: Multibox | None = None,
        *,
        seal: float | None = None,
        delta: float = 0.05,
        drop_seal: bool = False,
        leave_out: Iterable[str] = (),
        derive: Mapping[str, str] | Sequence[str] | None = None,
        **roles: Any,
    ) -> "Analysis":
        """`begin`, on a dataframe or an array. `roles` are `group`, `time` and `independent`."""
        request = Request(
            target, leave_out=[leave_out] if isinstance(leave_out, str) else list(leave_out), **roles
        )
        return Analysis.begin(
            HeldRows.of_frame(frame, request, rules or Multibox()), rules, seal, delta, drop_seal
        ).deriving(derive)

    @staticmethod
    def fresh(
        rows: TableRows | Dataset, rules: Multibox, delta: float = 0.05, basis: Basis = "fresh"
    ) -> "Analysis":
        """On rows that, by the user's word, played no part in making `rules`. No seal concerns them."""
        analysis = replace(Analysis._of(rows, rules.with_origin(seal=None), delta), basis=basis)
        if analysis.rows.has_been_seen_by(rules):
            raise InputError(
                "These rules were made on this very table, or on some of its rows, so it is not fresh; "
                "give only the new rows."
            )
        return analysis

    # The rows

    @property
    def visible(self) -> Dataset:
        """The rows in memory that may be looked at and searched."""
        return self.rows.visible(self.rules)

    @property
    def n_rows(self) -> int:
        """Of the whole table."""
        return self.rows.n_rows

    @property
    def n_sealed(self) -> int:
        seal = sealing.closed_seal(self.rules)
        return self.rows.sealed_table(seal).n_rows - self.visible.n_rows if seal else 0

    @property
    def is_sample(self) -> bool:
        """Whether `visible` is drawn from only some of the table."""
        return self.visible.n_rows + self.n_sealed < self.n_rows

    @property
    def notes(self) -> list[str]:
        """What the user should know of how the table was read, and of what the rules remembered."""
        notes = list(self.visible.notes if sealing.closed_seal(self.rules) else self.rows.notes)
        if self.rows.is_loaded and self.basis == "seen":
            notes += leak_notes(self.visible)
        origin = self.rules.origin
        if origin.left_out:
            notes.append(f"Left out, as asked: {listing(origin.left_out)}.")
        if origin.independent:
            notes.append("The rows are taken to be independent, as asked.")
        return notes

    # The rules

    def with_boxes(self, boxes: Multibox) -> "Analysis":
        """Another list, made in the same way."""
        return replace(self, rules=replace(boxes, origin=self.rules.origin), remarks=())

    def with_proposal(self, proposed: Multibox) -> "Analysis":
        """`with_boxes`, for a list from the search, which brings what it knows of being found."""
        found = newest([*proposed.origin.found, *self.rules.origin.found])
        return self.with_boxes(proposed)._with_origin(found=found).with_goal(self.goal)

    def with_rules(self, rules: Multibox) -> "Analysis":
        """Rules with a past of their own, as when another program has changed the rule file."""
        ours, theirs = self.rules.origin.seal, rules.origin.seal
        if ours and ours.opened and (theirs is None or theirs.fingerprint == ours.fingerprint):
            rules = rules.with_origin(seal=theirs if theirs and theirs.opened else ours)
        elif _closed(ours) != _closed(theirs) and (
            sealing.closed_seal(rules) or sealing.closed_seal(self.rules)
        ):
            raise InputError(
                "The rule file was replaced by rules without the same rows sealed, so it is left as it is. "
                "Put the earlier file back, or start again."
            )
        return replace(self, rules=rules, remarks=())

    def deriving(self, definitions: Mapping[str, str] | Sequence[str] | None) -> "Analysis":
        """With computed columns on offer, given by name or as "NAME = EXPRESSION"."""
        if not definitions:
            return self
        return replace(self, rules=self.rules.deriving(definitions, self.visible.table))

    def leaving_out(self, names: Collection[str]) -> "Analysis":
        return self._with_origin(left_out=tuple(sorted(names)))

    def remembered(self, certificate: Certificate | None = None) -> Multibox:
        """The rules to save: they know this table, and what they promised on it.

        An unchanged list keeps its promise, which a watch may hold it to.
        """
        rules = self.rows.seen_by(self.rules)
        if rules.promise:
            return rules
        return rules.with_origin(promise=_promise(rules, certificate or self.certify()))

    # The certificate

    @property
    def counts_more(self) -> bool:
        """Whether `certify` counts rows that are not `visible`. Under a closed seal it must not."""
        return self.is_sample and not sealing.closed_seal(self.rules)

    def certify(self) -> Certificate:
        """On every row that is not sealed. A huge table is streamed, which takes seconds."""
        if sealing.closed_seal(self.rules):
            return self.certify_visible()
        return self.rows.certify_all(self.rules, self.delta, self.basis)

    def certify_visible(self) -> Certificate:
        return self.rows.certify_held(self.rules, self.delta, self.basis)

    @property
    def sealed_certificate(self) -> Certificate | None:
        """What the sealed rows said, for as long as the list is the one that they said it of."""
        result = self.rules.origin.seal and self.rules.origin.seal.result
        if result and result.get("digest") == self.rules.digest:
            return Certificate.from_dict(result.get("certificate", {}))
        return None

    def open_seal(self) -> "Analysis":
        """Certify on the sealed rows. Save the rules before showing their `sealed_certificate` to anyone."""
        seal = self.rules.origin.seal
        if seal is None:
            raise InputError("These rules have no sealed rows; seal some with --seal when you draw or fit.")
        if seal.opened:
            raise InputError("This seal has been opened already, so all its rows count as seen.")
        table = self.rows.sealed_table(seal)
        unseen = sealing.unseen_rows(
            seal, replace(table, left_out=table.left_out.union(self.rules.origin.left_out))
        )
        certificate = Certifier(unseen, self.delta, "sealed").certify(self.rules)
        result = {"digest": self.rules.digest, "certificate": certificate.to_dict()}
        opened = replace(seal, opened=True, result=result)
        return self._with_origin(seal=opened, promise=_promise(self.rules, certificate))

    # The search

    @property
    def goal(self) -> Goal | None:
        """What the rules were made to be good at, if that is known."""
        saved = self.rules.origin.goal
        return goal_from_json(saved) if saved else None

    def with_goal(self, goal: Goal | None) -> "Analysis":
        origin, record = self.rules.origin, goal and goal_to_json(goal)
        # A search for this same goal may have chosen a cap for its value, which stays with it.
        earlier = [*(found.goal for found in origin.found), origin.goal]
        capped = (each for each in earlier if record and each and each == record | {"cap": each.get("cap")})
        return self._with_origin(goal=next(capped, record))

    def choose_goal(self, given: Goal | None = None, rows: Dataset | None = None) -> tuple[Goal, str]:
        """The goal given, or remembered, or else the one that suits the `rows`; and a sentence on which."""
        if given:
            return given, f"The goal is {given}."
        if goal := self.goal:
            return goal, f"The goal is {goal}, as the rules remember."
        goal, why = default_goal(rows or self.visible)
        boxes = self.certify_visible().boxes if self.rules.boxes and not why else ()
        if any((box.precision or 0) < 0.5 and box.is_real for box in boxes):
            goal = BalancedAccuracy()
            why = f"Accuracy would undo a box that is telling yet mostly wrong, so the goal is {goal}."
        return goal, why or f"The goal is {goal}."

    def fit(
        self, goal: Goal | None = None, keep: bool = False, reserve: "Share" = "auto", **options: Any
    ) -> "Analysis":
        """The best list that the search finds, built on these boxes if it is to `keep` them.

        It leaves the share `reserve` of the rows unread. `options` are those of `search.fit`.
        """
        from luckybox.analysis import searching

        self.require_classes()
        return searching.fit(self, goal, keep, reserve, **options)

    def suggest(
        self,
        goal: Goal | None = None,
        reserve: "Share" = "auto",
        columns: Collection[str] | None = None,
        **options: Any,
    ) -> "tuple[Analysis, Suggestion | None]":
        """The rules with the best box added, and what it adds. `options` are those of `search.next_box`."""
        from luckybox.analysis import searching

        self.require_classes()
        return searching.suggest(self, goal, reserve, columns, **options)

    def size_curve(self, goal: Goal | None = None, reserve: "Share" = "auto", **options: Any) -> "Curve":
        """Each point of `search.size_curve`, as it does on the visible rows, and its list's analysis."""
        from luckybox.analysis import searching

        self.require_classes()
        return searching.size_curve(self, goal, reserve, **options)

    def box_curve(self, label: Level, reserve: "Share" = "auto", **options: Any) -> "Curve":
        """The same for `search.box_curve`."""
        from luckybox.analysis import searching

        self.require_classes()
        return searching.box_curve(self, label, reserve, **options)

    def tidy(
        self, locked: Collection[int] = (), progress: Callable[[float], None] | None = None
    ) -> "Analysis":
        """The rules with a certificate at least as good. `locked` has the indices of boxes to leave alone."""
        from luckybox import search

        self.require_classes()
        return self.with_boxes(search.tidy(self.visible, self.rules, locked, self.delta, progress))

    def require_classes(self) -> None:
        if self.visible.amount is not None:
            raise InputError(
                "These are segments of an amount, which this does not apply to; use `luckybox segments`."
            )

    # Beginning

    @staticmethod
    def _of(rows: TableRows | Dataset, rules: Multibox, delta: float) -> "Analysis":
        check_delta(delta)
        if isinstance(rows, Dataset):
            rows = HeldRows.of_dataset(rows, rules)
        return Analysis(rows, rows.matched(rules.with_origin(**rows.facts)), delta)

    def _replacing(self, earlier: Multibox) -> "Analysis":
        """What `earlier` has seen of this table stays seen, and its spent seal stays spent."""
        if not self.rows.has_been_seen_by(earlier):
            return self
        seal = earlier.origin.seal
        seen = replace(self, rules=self.rows.seen_by(self.rules))
        return seen._with_origin(seal=seal) if seal and seal.opened else seen

    def _sealing(self, fraction: float | None) -> "Analysis":
        origin = self.rules.origin
        if fraction == 0 or (fraction is None and origin.time is None and not self._has_times):
            return self
        if origin.seal:  # a seal is had once, but the same command may be run again
            return replace(self, remarks=("The seal has been opened, so every row counts as seen.",))
        if self.rules.boxes or self.rows.has_been_seen_by(self.rules):
            if fraction is None:
                return replace(
                    self, remarks=("The latest rows are not sealed: the rules may have seen them.",)
                )
            raise InputError(
                "These rules may have seen every row, so none can be sealed; start a new rule file."
            )
        seal = sealing.new_seal(
            self.visible, sealing.TIME_FRACTION if fraction is None else fraction, self.is_sample
        )
        return replace(self, rules=self.rows.seen_by(self.rules).with_origin(seal=seal))

    @property
    def _has_times(self) -> bool:
        return self.rows.is_loaded and self.rows.held.times is not None

    def _with_origin(self, **changes: Any) -> "Analysis":
        return replace(self, rules=self.rules.with_origin(**changes))


def _closed(seal: Seal | None) -> Seal | None:
    """A seal as it was made."""
    return seal and replace(seal, opened=False, result=None)


def _promise(rules: Multibox, certificate: Certificate) -> Promise | None:
    if certificate.amount:  # segments claim no error
        return None
    precisions = tuple(box.precision_lower for box in certificate.boxes)
    return Promise(rules.digest, certificate.delta, certificate.error_upper, precisions)
