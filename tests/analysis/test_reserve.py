"""The search leaves rows unread, and what it finds is certified on them for the price of its settings."""

from dataclasses import dataclass, replace
from itertools import combinations, product
from math import prod

import numpy as np
import pandas as pd
import pytest

import luckybox as lb
from luckybox import InputError, Multibox, search
from luckybox.analysis import Analysis
from luckybox.analysis.rows import FileRows, Request
from luckybox.certificate import Certifier, settings
from luckybox.certificate.reserve import Reserve
from luckybox.certificate.settings import Settings
from luckybox.dependence.units import Units
from luckybox.table import as_dataset
from luckybox.table.read_options import ReadOptions
from luckybox.table.screening import screen
from luckybox.table.shuffle import first_rows


def mixed(n_rows=400, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((n_rows, 3)).round(3), columns=["a", "b", "c"])
    X["kind"] = random.choice(["p", "q", "r"], n_rows)
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 400, n_rows), unit="D")
    clean = ((X.a > 0.6) & (X.kind != "p")) | (X.day > "2024-11-01")
    return X, np.where(clean ^ (random.random(n_rows) < 0.1), "yes", "no").astype(object)


def begin(X, y, **given):
    return Analysis.begin(screen(as_dataset(X, y, independent="groups" not in given, **given)))


def described(analysis, rules=None):
    return Reserve(analysis.visible).describe(rules or analysis.rules)


SEARCHES = {
    "fit": lambda analysis: [analysis.fit().rules],
    "constrained": lambda analysis: [analysis.fit(search.Catch("yes", 0.2, "b")).rules],
    "suggest": lambda analysis: [analysis.fit(max_conditions=1).suggest()[0].rules],
}


@pytest.mark.parametrize("name", SEARCHES)
def test_no_reserved_cell_steers_the_search(name):
    X, y = mixed()
    analysis = begin(X, y)
    unread = described(analysis.fit()).unread
    other, labels = mixed(seed=1)
    other["kind"], other["a"] = other.kind.replace("r", "a new level"), other.a * 50
    labels[::7] = "a new class"
    changed = begin(pd.concat([X[~unread], other[unread]]).sort_index(), np.where(unread, labels, y))
    assert SEARCHES[name](changed) == SEARCHES[name](analysis)


def test_the_order_and_names_of_the_columns_do_not_steer_it():
    X, y = mixed()
    turned = X[X.columns[::-1]].set_axis(list("vwxyz"), axis=1)
    ours, theirs = begin(X, y).fit().rules, begin(turned, y).fit().rules
    assert [each.value for each in ours.conditions] == [each.value for each in theirs.conditions]


def test_a_default_fit_costs_under_half_a_bit_and_gives_a_tighter_bound():
    fitted = begin(*mixed()).fit()
    assert described(fitted).bill.bits < 0.5
    spelt_out = fitted.with_rules(fitted.rules.with_origin(found=()))
    assert fitted.certify().error_upper < spelt_out.certify().error_upper - 0.03


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 3},
        {"max_conditions": 4},
        {"max_boxes": 2},
        {"effort": 0.5},
        {"cautious": False},
        {"reserve": 0.5},
        {"goal": search.BalancedAccuracy()},
        {"goal": search.Accuracy({"yes": 2})},
    ],
    ids=str,
)
def test_every_setting_is_charged(options):
    assert described(begin(*mixed()).fit(**options)).bill.bits > 5


def test_so_are_left_out_columns_kept_boxes_and_the_point_of_a_curve():
    analysis = begin(*mixed())
    kept = analysis.with_boxes(Multibox.from_sql("CASE WHEN a > 0.6 THEN 'yes' ELSE 'no' END"))
    assert described(analysis.leaving_out(["c"]).fit()).bill.bits > 7
    assert described(kept.fit(keep=True)).bill.bits > 15
    curve = analysis.size_curve()
    assert sum(2 ** -described(each).bill.bits for _, each in curve) < 2**-5


@pytest.mark.parametrize("is_rare", [False, True])
def test_the_weights_of_the_goals_sum_to_at_most_one(is_rare):
    y = np.where(np.arange(100) < (2 if is_rare else 40), "yes", "no")
    read, usual = as_dataset(np.arange(100)[:, None], y), Settings(n_columns=4)
    total = sum(2 ** -replace(usual, goal=goal).bits(read) for goal in [search.Accuracy(), *unusual_goals()])
    # Without a rare class, a goal has its part of what the usual settings leave.
    assert (
        0.7
        < total
        <= (0.85 if is_rare else 0.85 + 0.15 * 0.1 / (prod(1 + odds for odds in settings._ODDS.values()) - 1))
    )


def unusual_goals():
    shares, names = [number / 1000 for number in range(1, 1001)], list("abcdefgh")
    costs = [*range(1, 26), *names, *(f"{a} * {b}" for a, b in product(names, "25"))]
    return [
        search.BalancedAccuracy(),
        *(search.LowestError(share) for share in shares),
        *(search.Net(number / 10) for number in range(100)),
        *(search.Accuracy({"yes": yes, "no": no}) for yes, no in product(range(10), repeat=2)),
        *(search.Recall(*each) for each in product(["yes", "no"], shares)),
        *(search.Precision(*each) for each in product(["yes", "no"], shares)),
        *(search.Catch(*each) for each in product(["yes", "no"], shares, [None, *names])),
        *(search.Costs(*each) for each in product(["yes", "no"], costs, costs)),
    ]


def test_the_weights_of_the_settings_sum_to_at_most_one():
    shares = [number / 1000 for number in range(1, 1001)]
    read, names = screen(as_dataset(*mixed())), list("abcd")
    subsets = [chosen for size in range(1, 5) for chosen in combinations(names, size)]
    unusual = {
        "task": ["size curve", "box curve"],
        "max_conditions": [size for size in range(2000) if size != 10],
        "max_boxes": range(2000),
        "seed": range(1, settings.N_SEEDS),
        "effort": [number / 10 for number in range(1, 1000) if number != 10],
        "cautious": [False],
        "goal": unusual_goals(),
        "share": shares,
        "sample": range(2, 2000),
        "seal": shares,
        "n_left_out": map(len, subsets),
        "derived_bits": [1.0, 1.0],
        "kept_bits": [1.0, 1.0],
        "reading": [
            *(ReadOptions(missing=[str(marker)]) for marker in range(-999, 1000)),
            *(ReadOptions(text=chosen) for chosen in subsets),
        ],
        "units": [
            Units("copies"),
            *(Units("group", (name,)) for name in [*names, "groups"]),
            *(Units("entity", chosen) for chosen in subsets),
            *(Units("blocks", (), length) for length in range(2, 1000)),
        ],
    }
    usual = Settings(n_columns=4)
    alone = [
        sum(2 ** -replace(usual, **{name: value}).bits(read) for value in values)
        for name, values in unusual.items()
    ]
    # Settings multiply, so two that are changed together give the scale of every other combination.
    seed, effort, both = (
        2 ** -replace(usual, **changes).bits(read)
        for changes in ({"seed": 1}, {"effort": 2}, {"seed": 1, "effort": 2})
    )
    scale = seed * effort / both
    total = 2 ** -usual.bits(read) + scale * (np.prod(1 + np.array(alone) / scale) - 1)
    assert 0.95 < total <= 1


def test_an_edit_pays_for_itself_and_leaves_other_regions_their_price():
    fitted = begin(*mixed(2000)).fit()
    lowest, *others = fitted.rules.boxes
    edited = replace(fitted.rules, boxes=[replace(lowest, conditions=lowest.conditions[1:]), *others])
    before, after = described(fitted).bill, described(fitted, edited).bill
    assert before.bits + 4 < after.bits < before.bits + 16
    assert after.region_bits[-2] == before.region_bits[-2]
    assert after.box_bits[-1] == before.box_bits[-1]
    assert after.region_bits[0] > after.bits
    assert (2**-before.region_bits).sum() == pytest.approx(2**-before.bits)


def test_a_found_list_buys_nothing_on_another_table_or_once_changed_by_hand(tmp_path):
    X, y = mixed()
    fitted, path = begin(X, y).fit(), tmp_path / "rules.json"
    fitted.remembered().save(path)
    rules = Multibox.load(path)
    X.to_csv(tmp_path / "table.csv", index=False)
    assert described(begin(pd.read_csv(tmp_path / "table.csv", parse_dates=["day"]), y), rules)
    for other in (mixed(seed=1), (X[::-1], y[::-1]), (X[1:], y[1:]), (X, np.roll(y, 1))):
        assert described(begin(*other), rules) is None
    (found,) = rules.origin.found
    for forged in (replace(found, bits=0.0), replace(found, boxes=found.boxes[1:])):
        assert described(fitted, rules.with_origin(found=(forged,))) is None


def test_groups_go_whole_to_one_side():
    groups = np.random.default_rng(0).integers(0, 100, 400)
    unread = described(begin(*mixed(), groups=groups).fit()).unread
    assert unread.any()
    assert not set(groups[unread]) & set(groups[~unread])


@dataclass(frozen=True)
class OwnGoal(search.Accuracy):
    pass


def test_some_searches_read_every_row():
    analysis = begin(*mixed())
    assert analysis.fit(reserve=0).rules == search.fit(analysis.visible)
    weighted = begin(*mixed(), sample_weight=np.linspace(1, 2, 400))
    for fitted in (analysis.fit(reserve=0), analysis.fit(OwnGoal()), begin(*mixed(30)).fit(), weighted.fit()):
        assert fitted.rules.origin.found == ()


@pytest.mark.parametrize("reserve", [1, -0.1, "half", None, float("nan"), 0.9999])
def test_a_bad_reserve_is_refused(reserve):
    with pytest.raises(InputError, match="reserve"):
        lb.MultiboxClassifier(reserve=reserve).fit(*mixed())


def test_the_search_reads_within_a_sample_and_check_agrees_with_fit(tmp_path):
    X, y = mixed(3000)
    X.assign(label=y).to_csv(path := tmp_path / "table.csv", index=False)

    def opened(request, rules, learning):
        return Analysis.begin(FileRows(str(path), request, ReadOptions(), rules, learning), rules)

    fitted = opened(Request("label", sample=500), Multibox(), learning=True).fit()
    certificate = fitted.certify()
    assert certificate.n_unread == 2500
    assert not Reserve(begin(X, y).visible).describe(fitted.rules).unread[first_rows(3000, 500)].any()
    assert opened(Request(), fitted.remembered(), learning=False).certify() == certificate


# A user who tries everything. What the search finds depends on the rows read alone, so those stay fixed, the
# lists are found once, and only the unread rows are drawn again for each run.

N_ROWS, N_RUNS, MOST_FOOLED = 240, 100, 5


def draw(random, n_rows, is_noise):
    X = random.random((n_rows, 6))
    chances = np.full(n_rows, 0.5) if is_noise else np.where(X[:, 0] + X[:, 1] > 1, 0.7, 0.3)
    return X, (random.random(n_rows) < chances).astype(int), chances


def everything_tried(analysis, random):
    goals = [search.Accuracy(), search.BalancedAccuracy(), search.Accuracy({1: 1.5})]
    tried = [analysis.fit(n_jobs=1).rules]
    for _ in range(150):
        left_out = [name for name in analysis.visible.table.names[1:] if random.random() < 0.4]
        options = {"seed": int(random.integers(1000)), "max_conditions": int(random.integers(1, 7))}
        goal = goals[random.integers(len(goals))]
        rules = (
            analysis.leaving_out(left_out).fit(goal, reserve=0.5, cautious=False, n_jobs=1, **options).rules
        )
        tried.append(rules)
        if rules.boxes:
            *others, top = rules.boxes
            moved = replace(top.conditions[0], value=round(random.random(), 1))
            tried.append(
                replace(rules, boxes=[*others, replace(top, conditions=[moved, *top.conditions[1:]])])
            )
    return tried


@pytest.mark.parametrize("is_noise", [True, False])
def test_trying_everything_and_keeping_the_best_fools_nobody_unless_settings_are_free(is_noise):
    random = np.random.default_rng(0)
    X, y, _ = draw(random, N_ROWS, is_noise)
    analysis = begin(X, y)
    tried, first = everything_tried(analysis, random), Reserve(analysis.visible)
    descriptions = [first.describe(rules) for rules in tried]
    unread = np.all([each.unread for each in descriptions], axis=0)
    world, _, chances = draw(random, 40_000, is_noise)
    true_errors = np.array([np.abs(rules.classify(world) - chances).mean() for rules in tried])
    originals = [first._recalled(rules.origin.found[0], None) for rules in tried]

    def fools(rules, original, true_error, data, is_charged):
        (found,) = rules.origin.found
        known = Reserve(data).remembering(original, found.split, found.bits if is_charged else 0.0)
        certificate = Certifier(data).certify(replace(rules, origin=known.origin))
        return certificate.error_upper < true_error or (is_noise and certificate.is_real)

    fooled = {True: 0, False: 0}
    for _ in range(N_RUNS):
        X[unread], y[unread], _ = draw(random, unread.sum(), is_noise)
        data = as_dataset(X.copy(), y.copy(), independent=True)
        rows = data.take(unread)
        luck = true_errors - [np.mean(rules.classify(rows.table) != y[unread]) for rules in tried]
        evidence = 2 * unread.sum() * np.maximum(luck, 0) ** 2 / np.log(2)
        for is_charged in [True] if fooled[False] > MOST_FOOLED else [True, False]:
            prices = [
                each.bill.bits - (0 if is_charged else rules.origin.found[0].bits)
                for each, rules in zip(descriptions, tried, strict=True)
            ]
            # Certifying is slow, and a list needs over two bits to spare before it fools anyone.
            spare = evidence - prices
            if spare[best := spare.argmax()] > 1:
                fooled[is_charged] += fools(tried[best], originals[best], true_errors[best], data, is_charged)
    assert fooled[True] <= MOST_FOOLED < fooled[False]
