"""The certificate of a model that a few rows rebuild, under the same doubts as a list's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from luckybox.bounds import Bound
from luckybox.bounds.sums import Moments, mean_upper
from luckybox.certificate.wording import assumption
from luckybox.dependence.doubts import Dependence
from luckybox.estimators.certify import ErrorCertificate
from luckybox.table import Dataset


@dataclass(frozen=True, eq=False)
class Compressed:
    """A model's record on its training rows."""

    wrong: NDArray[np.bool_]
    named: NDArray[np.intp]
    """The rows that rebuild it."""
    bits: float
    """The length of the message that names them."""

    def certificate(
        self, data: Dataset, delta: float, on_rows: dict[str, Bound], notes: tuple[str, ...] = ()
    ) -> ErrorCertificate:
        """With the bounds `on_rows` if the rows are independent, and else with the weakest over units."""
        doubts = Dependence(data).general
        error, bounds, about = float(self.wrong.mean()), on_rows, "new rows"
        found = [(*self._over(each.units.number(data), delta), each.units) for each in doubts if each.units]
        if found:
            error, bound, units = max(found, key=lambda each: each[1])
            bounds, about = {"compression": Bound(bound)}, f"a new {units.name}"
        said = (f"The rows may not be independent: {each.text}. {each.cure}" for each in doubts)
        return ErrorCertificate(
            data.n_rows,
            error,
            bounds,
            delta,
            (*notes, *said, assumption("groups of rows" if found else "rows")),
            about=about,
            doubts=tuple(each.text for each in doubts),
        )

    def _over(self, units: NDArray[np.intp], delta: float) -> tuple[float, float]:
        """The average unit's error, and its bound: units with no named row are a test set for the model."""
        errors = np.bincount(units, self.wrong) / np.bincount(units)
        tested = np.delete(errors, units[self.named])
        if not len(tested) or self.bits == np.inf:
            return float(errors.mean()), 1.0
        return float(errors.mean()), mean_upper(Moments.of(tested), 0, 1, delta, self.bits)
