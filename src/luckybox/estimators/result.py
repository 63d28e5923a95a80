"""The certificate of a claim that is only about the error, where there are no boxes to report on."""

from dataclasses import dataclass

from luckybox.bounds import Bound
from luckybox.words import confidence, percent, percent_up

INDEPENDENT_ROWS = "Assumes that new rows come from the same source as these, independently."


@dataclass(frozen=True, repr=False)
class ErrorCertificate:
    """With probability 1 - `delta`, the error is at most `error_upper`. `print` it for plain words."""

    n_rows: int
    error: float | None
    bounds: dict[str, Bound]
    """By name. They share `delta`, so the smallest holds."""
    delta: float
    notes: tuple[str, ...]
    coverage: float = 1.0
    about: str = "new rows"

    @property
    def error_upper(self) -> float:
        return max(float(min(self.bounds.values())), self.error or 0.0)

    @property
    def vacuous(self) -> bool:
        return Bound(self.error_upper).vacuous

    @property
    def lines(self) -> list[str]:
        claim = (
            f"Wrong on {percent(self.error)} of the rows it answers here; "
            f"on {self.about} at most {percent_up(self.error_upper)} ({confidence(self.delta)})."
        )
        each = [f"The {name} bound is {percent_up(bound)}." for name, bound in self.bounds.items()]
        vacuous = "That is vacuous: a coin would promise as much. Certify on fresh rows instead."
        return [claim, *[vacuous] * self.vacuous, *each * (len(each) > 1), *self.notes]

    def __repr__(self) -> str:
        return "\n".join(self.lines)
