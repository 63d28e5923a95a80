import re
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from markupsafe import escape

from luckybox import Box, Condition, InputError, Multibox
from luckybox.analysis import Analysis
from luckybox.certificate import Certifier
from luckybox.report.axis import class_colours, make_axis
from luckybox.report.html import render_report
from luckybox.report.pictures import lay_out, named_codes, picture_boxes
from luckybox.studio.pixels import STEPS, place
from luckybox.table import Numbers, as_dataset, as_labels, prepare
from luckybox.table.screening import leak_notes
from tests.strategies import conditions, small_table

HOSTILE = "<script>alert($\\frac$)</script>"
RULES = Multibox(
    [
        Box(HOSTILE, [Condition("amount", ">", 100), Condition(HOSTILE, "in", [HOSTILE], or_missing=True)]),
        Box("ok", [Condition("day", "<", datetime(2024, 2, 1))]),
    ]
)


def payments(seed, drifted=False):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": random.lognormal(4, 2, 2000),
            HOSTILE: random.choice([HOSTILE, "b", None], 2000),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, 2000), "D"),
        }
    )
    fraud = (RULES.classify(frame) == HOSTILE) & (random.random(2000) < (0.3 if drifted else 0.9))
    return frame, np.where(fraud, HOSTILE, "ok")


def test_the_report_is_self_contained_and_text_stays_text(page):
    data = as_dataset(*payments(0))
    certificate = Certifier(data).certify(RULES)
    html = render_report(RULES, data, certificate)
    assert not re.search(r"<script|<link|(src|href)=\"(?!data:)", html)
    page.set_content(html)
    assert page.get_by_test_id("certificate").inner_text().split() == str(certificate).split()
    assert page.locator("pre").text_content() == RULES.to_sql()
    assert page.locator(".picture .title").all_text_contents() == ["day", "", "amount", HOSTILE]
    cells = page.locator("table").last.locator("td").all_inner_texts()
    assert sum(int(cell.replace(",", "")) for cell in cells if re.fullmatch(r"[\d,]+", cell)) == 2000


@pytest.mark.parametrize("drifted", [False, True])
def test_boxes_that_miss_their_bound_on_newer_rows_are_marked(drifted):
    old, new = as_dataset(*payments(0)), as_dataset(*payments(1, drifted))
    rules = Analysis.begin(old, RULES).remembered()
    html = render_report(rules, None, Certifier(new).certify(rules))
    assert html.count("No longer meets its bound") == html.count("more than chance explains") == drifted


@pytest.mark.parametrize(("basis", "rows"), [("seen", "2,000 rows"), ("sealed", "2,000 sealed rows")])
def test_the_report_says_which_rows_it_pictures_and_which_it_counts(basis, rows):
    data = as_dataset(*payments(0))
    certificate = Certifier(data, basis=basis).certify(RULES)
    html = render_report(RULES, data.take(np.arange(500)), certificate)
    assert f"checked on {rows}." in html
    assert f"drawn from 500 rows; every figure in this report is from the {rows}." in html
    assert ("drawn from" in render_report(RULES, data, certificate)) == (basis == "sealed")


def test_the_report_warns_of_a_column_that_gives_the_answer_away():
    frame, labels = payments(0)
    data = prepare(frame.assign(status=labels, refund=labels == "ok"), "status")
    [warning] = leak_notes(data)
    assert escape(warning) in render_report(RULES, data, Certifier(data).certify(RULES))


def test_plot_returns_a_figure_with_a_panel_for_each_box():
    figure = RULES.plot(*payments(0))
    assert [axes.get_xlabel() for axes in figure.axes] == ["day", "amount"]
    assert figure._repr_png_().startswith(b"\x89PNG")


def dots(figure):
    return sum(len(each.get_offsets()) for each in figure.axes[0].collections)


@pytest.mark.parametrize("time", [None, "day"])
def test_plot_shows_no_sealed_row(time):
    frame, labels = payments(0)
    frame["status"] = labels
    data = prepare(frame, "status", time=time)
    analysis = Analysis.begin(data, seal=0.25).with_boxes(RULES)
    rules = analysis.rules.with_origin(target="status", time=time)
    for table in (frame, frame.drop(columns="status")):
        assert dots(rules.plot(table, labels)) == analysis.visible.n_rows < 1550
    with pytest.raises(InputError, match="sealed"):
        rules.plot(frame[1:], labels[1:])
    assert dots(analysis.open_seal().rules.plot(frame[1:], labels[1:])) == 1999


@pytest.mark.parametrize("seed", [0, 1])
def test_a_large_table_is_thinned_evenly_and_keeps_its_rare_class(seed):
    values = np.random.default_rng(seed).random(200_000)
    data = as_dataset(values[:, None], np.arange(len(values)) < 50)
    [picture] = picture_boxes([Box(True, [Condition("x0", ">", 0.5)])], data.table, data.labels)
    common, rare = picture.classes
    assert (len(common.x) < 5000, len(rare.x)) == (True, 50)
    assert np.median(common.x) == pytest.approx(0.5, abs=0.05)


def test_the_reports_dots_lie_inside_its_box_exactly_when_their_rows_do(page):
    X = np.random.default_rng(0).integers(0, 10, (300, 2))
    rules = Multibox.from_sql("x0 > 6.5 AND x1 < 2.5")
    data = as_dataset(X, rules.classify(X))
    page.set_content(render_report(rules, data, Certifier(data).certify(rules)))
    inside = page.evaluate(
        """[...document.querySelectorAll(".dots")].map((dots) =>
          [...dots.innerHTML.matchAll(/M(\\d+) (\\d+)/g)].filter(([, x, y]) =>
            document.querySelector(".box").isPointInFill(new DOMPoint(x, y))).length)"""
    )
    assert inside == [0, data.labels.counts.min()]


def side(column, condition):
    rows, box = np.arange(len(column)), Box(1, [condition])
    axis = make_axis(column, "auto", as_labels(rows % 2), named_codes(column, box))
    return lay_out(column, axis, rows, box, np.random.default_rng(0))


def test_the_report_puts_rows_where_the_studio_does():
    data = as_dataset(*payments(0))
    box = Box("ok", [Condition("amount", ">", 100)])
    axis = make_axis(data.table["amount"], "auto", data.labels)
    drawn = place(axis, (0, 1), data.n_rows, 0) / STEPS
    [picture] = picture_boxes([box], data.table, data.labels)
    reported = np.sort(np.concatenate([each.x for each in picture.classes]))
    assert reported == pytest.approx(np.sort(drawn), abs=2 / STEPS)
    assert {each.colour for each in picture.classes} == set(class_colours(data.labels))


def test_a_rare_level_that_the_box_names_has_a_band_and_a_tick():
    column = as_labels([f"common{number % 60}" for number in range(600)] + ["rare"], "code")
    shown = side(column, Condition("code", "in", ["rare"]))
    [(start, end)] = shown.inside
    assert np.flatnonzero((start < shown.places) & (shown.places < end)).tolist() == [600]
    assert [text for at, text in shown.ticks.items() if start < at < end] == ["rare"]


def test_rows_that_share_a_value_are_spread_out():
    column = Numbers("gain", np.append(np.zeros(900), np.arange(1.0, 101)))
    axis = side(column, Condition("gain", "<=", 0))
    [(start, end)] = axis.inside
    assert np.ptp(axis.places[:900]) > 0.7 * (end - start) > 0.14
    assert ((start < axis.places) & (axis.places < end)).tolist() == (column.values == 0).tolist()


@given(conditions)
@settings(max_examples=60)
def test_a_dot_is_drawn_inside_the_box_exactly_when_its_row_is(condition):
    column = small_table(100)[condition.column]
    axis = side(column, condition)
    passes = condition.bind(column)(slice(None))
    for at, inside in zip(axis.places, passes, strict=True):
        if inside:
            assert any(start <= at <= end for start, end in axis.inside)
        else:
            assert not any(start < at < end for start, end in axis.inside)
