"""Which boxes, checked on other rows, do worse than they were certified to."""

from dataclasses import dataclass

from luckybox import bounds
from luckybox.certificate import Certificate
from luckybox.rules import Multibox
from luckybox.words import percent, percent_down


@dataclass(frozen=True)
class Shortfall:
    box: int
    """Its number, from 1."""
    precision: float
    promised: float
    beyond_chance: bool

    def __str__(self) -> str:
        cause = "more than chance explains" if self.beyond_chance else "though that may be chance"
        return (
            f"Box {self.box} is right on {percent(self.precision)} of its rows here, "
            f"below its certified {percent_down(self.promised)}: {cause}."
        )


def shortfalls(rules: Multibox, certificate: Certificate) -> list[Shortfall]:
    """The boxes whose observed precision is under the bound stored with `rules`."""
    if rules.promise is None:
        return []
    found, delta = [], certificate.delta / max(1, len(rules.boxes))
    for number, (box, promised) in enumerate(
        zip(certificate.boxes, rules.promise.precision_lower, strict=False), 1
    ):
        # A shortfall that rounding hides would read as "0%, below its certified 0%".
        if box.precision is not None and _printed(percent(box.precision)) < _printed(percent_down(promised)):
            at_best = bounds.upper(round(box.precision * box.rows), round(box.rows), delta)
            # That test counts rows, so it is believed only where each row is a draw of its own.
            plain_rows = not (certificate.weighted or certificate.group or certificate.discounted)
            found.append(Shortfall(number, box.precision, promised, plain_rows and at_best < promised))
    return found


def _printed(share: str) -> float:
    return float(share.removesuffix("%"))
