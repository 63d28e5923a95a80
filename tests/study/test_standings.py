import pytest

from luckybox.study import standings


def test_ties_split_a_round_and_covering_nothing_never_wins(play):
    tied = [play("a", (30, 10)), play("b", (90, 30)), play("c", (50, 25)), play("d", (0, 0))]
    all_wrong = [play("a", (5, 5), size=2), play("b", (0, 0), size=2)]
    nobody = [play("a", (0, 0), size=3)]
    shares = standings.win_shares(tied + all_wrong + nobody)
    assert [shares[each] for each in tied + all_wrong + nobody] == [0.5, 0.5, 0, 0, 1, 0, 0]


def test_an_empty_round_counts_for_coverage_and_net_but_not_accuracy(play):
    plays = [play(out=(50, 10)), play(out=(0, 0), size=2), play(out=(10, 4), size=3)]
    found = standings.standing(plays, standings.overall(plays))
    assert (found.wins, found.uncovered_rounds, found.max_accuracy, found.min_accuracy) == (2, 1, 0.8, 0.6)
    assert (found.mean_accuracy, found.mean_coverage, found.mean_net) == pytest.approx((0.7, 0.2, 0.32 / 3))


def test_a_participants_own_contest_is_with_the_algorithms_alone(play):
    algorithm, good, better = (
        play("scm", (50, 20)),
        play("p", (50, 10), kind="person"),
        play("q", (50, 5), kind="person"),
    )
    everyone = standings.overall([algorithm, good, better])
    assert everyone.wins == {algorithm: 0, good: 0, better: 1}
    assert everyone.wins_alone == {algorithm: 1, good: 1, better: 1}


def test_an_algorithm_that_was_cut_short_is_compared_on_its_own_rounds(play):
    whole = [play(name, (50, wrong), pair=pair) for name, wrong in [("a", 10), ("b", 20)] for pair in (1, 2)]
    ranked, late = standings.contests([*whole, play("late", (50, 0))]).values()
    assert [ranked.wins[each] for each in whole] == [1, 1, 0, 0]
    assert [(each.player.name, each.pair, late.wins[each]) for each in late.plays] == [
        ("a", 1, 0),
        ("b", 1, 0),
        ("late", 1, 1),
    ]


def test_scripted_participants_are_never_pooled_with_people(play):
    plays = [play("scm"), play("p", kind="person"), play("q", kind="person"), play("s", kind="scripted")]
    sides = standings.by_side(plays)
    assert {name: len(own) for name, own in sides.items()} == {
        "scm": 1,
        "people": 2,
        "scripted participants": 1,
    }
    assert {each.second for each in standings.comparisons(sides)} == {"scm"}


def test_nine_wins_on_each_of_a_few_pairs_are_not_many_wins(play):
    rounds = [(pair, size) for pair in range(4) for size in range(9)]
    own = [play("a", (50, 10 if pair else 30), pair=pair, size=size) for pair, size in rounds]
    rival = [play("b", (50, 20), pair=pair, size=size) for pair, size in rounds]
    found = standings.compare("a", own, "b", rival)
    assert (found.ahead, found.behind, found.pairs) == (27, 9, 4)
    assert (found.accuracy.mean, found.net.mean) == pytest.approx((0.1, 0.1))
    assert found.p_if_independent < 0.01 < 0.3 < found.lead.p
