"""Tables to try luckybox on. None needs a download."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError, unknown
from luckybox.table.amounts import one_arm
from luckybox.table.columns import Categories, Column, Dates, Level, Numbers, Table
from luckybox.table.dataset import Dataset

MOST_GENERATED_ROWS = 100_000_000

_MEASURES = ("radius", "texture", "perimeter", "area", "smoothness", "compactness", "concavity")
_MEASURES_OF_SHAPE = ("concave_points", "symmetry", "fractal_dimension")
_CHANNELS = {"app": 30, "phone": 5, "store": 35, "web": 30}
_COUNTRIES = {"AU": 5, "BR": 8, "CA": 7, "DE": 12, "FR": 10, "GB": 14, "JP": 9, "US": 35}
_MERCHANTS = {
    "clothing": 15,
    "electronics": 9,
    "fuel": 12,
    "gift cards": 4,
    "groceries": 30,
    "restaurants": 22,
    "travel": 8,
}
_START_OF_2025 = 1_735_689_600_000_000
_HOUR = 3_600_000_000


def example(name: str = "payments", n_rows: int | None = None, seed: int = 0) -> Dataset:
    """A built-in table with its labels.

    Parameters
    ----------
    name : str
        "payments" has planted fraud, "noise" has no pattern, and "cancer" is real. For `segments`,
        "deliveries" has an amount and "experiment" has two arms.
    n_rows : int, optional
        The size of a generated table.
    seed : int
        The same seed gives the same rows.

    Examples
    --------
    >>> example("payments", 500).n_rows
    500
    """
    generators = {"payments": payments, "noise": noise, "deliveries": deliveries, "experiment": experiment}
    if name == "cancer":
        if n_rows is not None:
            raise InputError("The cancer example is a real table, so its size is fixed; give no size.")
        return cancer()
    if name not in generators:
        raise unknown("example", name, [*generators, "cancer"])
    if n_rows is not None and not 1 <= n_rows <= MOST_GENERATED_ROWS:
        raise InputError(f"An example can have from 1 to {MOST_GENERATED_ROWS:,} rows, not {n_rows:,}.")
    return generators[name](seed=seed) if n_rows is None else generators[name](n_rows, seed)


def parse_example(text: str) -> Dataset:
    """The example that the command line calls `example:TEXT`, such as "noise" or "payments:2000000"."""
    name, _, size = text.partition(":")
    if size and not size.isdecimal():
        raise InputError(f"An example's size is a number of rows, as in payments:2000000, not {size!r}.")
    return example(name or "payments", int(size) if size else None)


def cancer() -> Dataset:
    """569 breast tumours, from the file that scikit-learn ships. Importing it would take seconds."""
    package = find_spec("sklearn")
    assert package is not None
    assert package.origin is not None
    cells = np.loadtxt(
        Path(package.origin).parent / "datasets" / "data" / "breast_cancer.csv", delimiter=",", skiprows=1
    )
    *measured, benign = np.ascontiguousarray(cells.T)
    patterns = ("mean_{}", "{}_error", "worst_{}")
    names = [pattern.format(each) for pattern in patterns for each in (*_MEASURES, *_MEASURES_OF_SHAPE)]
    return Dataset(
        Table(map(Numbers, names, measured), len(cells)),
        _two_classes("diagnosis", benign == 0, "benign", "malignant"),
        notes=(
            "Example: 569 breast tumours (Wolberg, Mangasarian, Street and Street, 1993; "
            "UCI Machine Learning Repository, CC BY 4.0).",
        ),
    )


def payments(n_rows: int = 20_000, seed: int = 0) -> Dataset:
    """Generated card payments, about 4% of them fraud. Three schemes are planted, and a little stray fraud:

    - large payments from new accounts;
    - bursts of tiny payments, which test stolen cards;
    - gift cards bought on a device that has no score.
    """
    random = np.random.default_rng(seed)

    def skewed(median: float, spread: float) -> NDArray[np.float64]:
        return median * np.exp(spread * random.standard_normal(n_rows))

    def chance(share: float | NDArray[np.float64]) -> NDArray[np.bool_]:
        return random.random(n_rows) < share

    spree, burst = chance(0.022), chance(0.016)
    amount = skewed(55, 1.2)
    amount[spree] = np.exp(random.normal(7.0, 0.5, spree.sum()))
    amount[burst] = np.exp(random.normal(0.7, 0.55, burst.sum()))
    amount = np.maximum(amount.round(2), 0.01)
    account_age = np.minimum(skewed(400, 1.2), 9000 - skewed(500, 0.5).clip(max=5000)).round()
    account_age[spree] = np.exp(random.normal(2.7, 0.8, spree.sum())).round()
    recent = np.floor(skewed(2.2, 0.7))
    recent[burst] = np.exp(random.normal(2.8, 0.4, burst.sum())).round()
    device_score = np.where(chance(0.15), np.nan, (100 * np.sqrt(random.random(n_rows))).round(1))
    hour = np.floor(random.normal(14.5, 4.5, n_rows)) % 24
    day = random.integers(365, size=n_rows)
    merchant = _drawn("merchant", _MERCHANTS, random, n_rows)

    planted = (
        ((amount > 500) & (account_age < 45))
        | ((amount < 5) & (recent >= 9))
        | ((merchant.codes == merchant.code_of["gift cards"]) & np.isnan(device_score))
    )
    columns: list[Column] = [
        Numbers("amount", amount),
        Numbers("account_age_days", account_age),
        Numbers("payments_last_day", recent),
        Numbers("device_score", device_score),
        Numbers("distance_km", np.where(chance(0.05), np.nan, skewed(12, 1.5).round(1))),
        Numbers("hour", hour),
        merchant,
        _drawn("channel", _CHANNELS, random, n_rows),
        _drawn("country", _COUNTRIES, random, n_rows),
        Dates(
            "paid_at", _START_OF_2025 + (24 * day + hour) * _HOUR + random.integers(3600, size=n_rows) * 1e6
        ),
    ]
    return Dataset(
        Table(columns, n_rows),
        _two_classes("status", chance(np.where(planted, 0.9, 0.003)), "ok", "fraud"),
        notes=(f"Example: {n_rows:,} generated payments, with three kinds of fraud planted. None is real.",),
    )


def noise(n_rows: int = 1_000, seed: int = 0) -> Dataset:
    """Twenty columns and a label that have nothing to do with each other: every pattern in it is luck."""
    random = np.random.default_rng(seed)
    columns = [Numbers(f"x{j}", random.standard_normal(n_rows).round(3)) for j in range(20)]
    return Dataset(
        Table(columns, n_rows),
        _two_classes("label", random.random(n_rows) < 0.3, "no", "yes"),
        notes=(f"Example: {n_rows:,} generated rows of pure noise. Any pattern in them is luck.",),
    )


def deliveries(n_rows: int = 20_000, seed: int = 0) -> Dataset:
    """Generated deliveries and how late each was, with a long tail. Two causes of delay are planted:

    - evening deliveries beyond 8 km;
    - bicycles in the rain.
    """
    random = np.random.default_rng(seed)
    hour = random.integers(8, 23, n_rows).astype(np.float64)
    distance = (5 * np.exp(0.7 * random.standard_normal(n_rows))).round(1)
    vehicle = _drawn("vehicle", {"bicycle": 30, "scooter": 30, "van": 40}, random, n_rows)
    weather = _drawn("weather", {"dry": 70, "rain": 22, "wind": 8}, random, n_rows)
    is_wet_ride = (vehicle.codes == vehicle.code_of["bicycle"]) & (weather.codes == weather.code_of["rain"])
    usual = 6 + np.where((hour >= 17) & (distance > 8), 14, 0) + np.where(is_wet_ride, 9, 0)
    columns: list[Column] = [
        Numbers("hour", hour),
        Numbers("distance_km", distance),
        Numbers("parcels", (1 + random.poisson(1.2, n_rows)).astype(np.float64)),
        Numbers(
            "weight_kg", np.where(random.random(n_rows) < 0.05, np.nan, random.gamma(2, 1.5, n_rows).round(2))
        ),
        Numbers("order_value", (40 * np.exp(0.8 * random.standard_normal(n_rows))).round(2)),
        vehicle,
        weather,
        _drawn("depot", {"east": 25, "north": 20, "south": 30, "west": 25}, random, n_rows),
    ]
    return Dataset(
        Table(columns, n_rows),
        one_arm(n_rows),
        amount=Numbers("minutes_late", (random.gamma(1.5, usual / 1.5) - 2).round(1)),
        notes=(f"Example: {n_rows:,} generated deliveries, with two causes of delay planted. None is real.",),
    )


def experiment(n_rows: int = 20_000, seed: int = 0) -> Dataset:
    """A generated A/B test of a checkout page.

    Members and returning visitors buy far more in either arm. The treatment adds 1 point to the chance of
    buying, and 14 more for new visitors on a phone.
    """
    random = np.random.default_rng(seed)
    visits, is_member = random.poisson(0.9, n_rows), random.random(n_rows) < 0.3
    device = _drawn("device", {"desktop": 35, "phone": 55, "tablet": 10}, random, n_rows)
    is_treated = random.random(n_rows) < 0.5
    effect = np.where((visits == 0) & (device.codes == device.code_of["phone"]), 0.15, 0.01)
    chance = (
        0.1 + 0.04 * np.minimum(visits, 4) + np.where(is_member, 0.15, 0) + np.where(is_treated, effect, 0)
    )
    columns: list[Column] = [
        Numbers("earlier_visits", visits.astype(np.float64)),
        Categories("member", is_member.astype(np.int32), (False, True)),
        device,
        _drawn("country", _COUNTRIES, random, n_rows),
        Numbers("hour", np.floor(random.normal(14.5, 4.5, n_rows)) % 24),
        Numbers("basket", (45 * np.exp(0.7 * random.standard_normal(n_rows))).round(2)),
    ]
    return Dataset(
        Table(columns, n_rows),
        _two_classes("arm", is_treated, "control", "treatment"),
        amount=Numbers("bought", (random.random(n_rows) < chance).astype(np.float64)),
        notes=(
            f"Example: {n_rows:,} generated visits in an A/B test, with one effect planted. None is real.",
        ),
    )


def _drawn(name: str, percents: dict[str, int], random: np.random.Generator, n_rows: int) -> Categories:
    urn = np.repeat(np.arange(len(percents), dtype=np.int32), list(percents.values()))
    return Categories(name, urn[random.integers(len(urn), size=n_rows)], tuple(percents))


def _two_classes(name: str, chosen: NDArray[np.bool_], other: str, label: str) -> Categories:
    levels: tuple[Level, ...] = tuple(sorted((other, label)))
    return Categories(name, (chosen == (label > other)).astype(np.int32), levels)
