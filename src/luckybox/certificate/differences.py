"""Bounds on a figure of the new list less the same figure of the old, from the rows where they differ."""

from dataclasses import replace
from itertools import product

import numpy as np

from luckybox.bounds.sums import Moments, mean_lower, mean_upper
from luckybox.certificate.assessment import assess
from luckybox.certificate.claims import Question
from luckybox.certificate.evidence import Evidence
from luckybox.certificate.tally import Ratio, Tally
from luckybox.table.outcome import WEIGHT

Interval = tuple[float, float]

_FOR_DIRECTION = 0.8  # of the level; the rest is for how many rows differ
_FOR_TOPS = 0.6  # where the bottoms differ too; the four other figures share the rest


def difference_bounds(question: Question, evidence: Evidence, delta: float) -> Interval:
    """Both bounds on `question.ratio` less `question.minus`, which are on the same parts."""
    new, old = question.ratio, question.minus
    assert old is not None
    if np.array_equal(new.bottom, old.bottom):
        return _paired(question, evidence, delta)
    if evidence.tally.units:  # each is then an average over its own groups
        return _bounds(question, evidence, delta)

    # new - old = (the change in the top - old * the change in the bottom) / the new bottom
    def of_either(cells: np.ndarray) -> Ratio:
        return replace(new, top=cells, bottom=new.bottom | old.bottom)

    def asking(ratio: Ratio, minus: Ratio | None = None) -> Question:
        return replace(question, ratio=ratio, minus=minus)

    rest = delta * (1 - _FOR_TOPS) / 4
    tops = _paired(asking(of_either(new.top), of_either(old.top)), evidence, delta * _FOR_TOPS)
    bottoms = _paired(asking(of_either(new.bottom), of_either(old.bottom)), evidence, rest)
    olds, news, sizes = (_bounds(asking(each), evidence, rest) for each in (old, new, of_either(new.bottom)))
    least, most = news[0] - olds[1], news[1] - olds[0]
    if sizes[0] <= 0:
        return least, most
    corners = [
        (top - rate * bottom) / size for top, rate, bottom, size in product(tops, olds, bottoms, sizes)
    ]
    lower, upper = np.clip([min(corners), max(corners)], least, most).tolist()
    return lower, upper


def _paired(question: Question, evidence: Evidence, delta: float) -> Interval:
    """Where the bottom is the same, the difference is the rows gained less the rows lost, over it."""
    new, old = question.ratio, question.minus
    assert old is not None
    gained, lost = replace(new, top=new.top & ~old.top), replace(new, top=old.top & ~new.top)
    changed = replace(new, top=gained.top | lost.top)
    if not changed.top.any():
        return 0.0, 0.0
    if not evidence.tally.is_count(new):
        return _by_betting(question, (gained, lost, changed), evidence, delta)

    def share(ratio: Ratio, level: float) -> Interval:
        return _bounds(replace(question, ratio=ratio, minus=None), evidence, level)

    if not lost.top.any():
        return share(gained, delta)
    if not gained.top.any():
        least, most = share(lost, delta)
        return 0.0 - most, 0.0 - least
    directions = share(replace(gained, bottom=changed.top), delta * _FOR_DIRECTION)
    sizes = share(changed, delta * (1 - _FOR_DIRECTION))
    corners = [size * (2 * direction - 1) + 0.0 for size, direction in product(sizes, directions)]
    return min(corners), max(corners)


def _bounds(question: Question, evidence: Evidence, delta: float) -> Interval:
    ((claim, _),) = assess([question], [evidence], delta)
    assert claim.lower is not None
    assert claim.upper is not None
    return claim.lower, claim.upper


def _by_betting(
    question: Question, ratios: tuple[Ratio, Ratio, Ratio], evidence: Evidence, delta: float
) -> Interval:
    (gained, lost, changed), tally = ratios, evidence.tally
    (anchors, dropped), moments = evidence.without(), _signed(tally, *ratios)
    if anchors:
        moments -= _signed(anchors, *ratios)
    # Each cap that is read off the draws is a statement about the largest, which is then no evidence.
    least, most = question.limits
    has_varied_sizes = changed.bottom_amount != WEIGHT or (changed.adds_up and tally.units is not None)
    if has_varied_sizes or tally.outcome.is_weighted:
        dropped += 1
    if changed.top_amount != changed.bottom_amount:
        dropped += 2 if least < 0 else 1
    ends = [0.0, *((least, most) if gained.top.any() else ()), *((-least, -most) if lost.top.any() else ())]
    limits = min(ends), max(ends)
    level = delta * evidence.budget[question.topic] * question.share / 2
    bits = evidence.bill.bits + (evidence.focus_bits if question.is_on_focus else 0.0)
    cap = tally.moments(changed)[1]
    lower, upper = (
        end(moments, *limits, level, bits, cap=cap, dropped=dropped) for end in (mean_lower, mean_upper)
    )
    return lower, upper


def _signed(tally: Tally, gained: Ratio, lost: Ratio, changed: Ratio) -> Moments:
    """Of each draw's gain less its loss. (g - l)^2 is 2 g^2 + 2 l^2 - (g + l)^2."""
    up, down, both = (tally.moments(each)[0] for each in (gained, lost, changed))
    return replace(both, a=up.a - down.a, aa=max(0.0, 2 * (up.aa + down.aa) - both.aa), ab=up.ab - down.ab)
