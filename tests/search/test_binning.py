from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from luckybox.search.binning import MISSING, bin_sample, roundest
from luckybox.search.sampling import draw_sample
from luckybox.table import Numbers, as_dataset
from tests.search import naive


def binned(values, n_cuts):
    data = as_dataset(np.array(values)[:, None], np.arange(len(values)) % 2)
    sample = draw_sample(data, 10**6, seed=0)
    (binning,), (bins,) = bin_sample(data.table, sample, n_cuts, threads=1)
    return data.take(sample.rows), binning, bins


@given(st.lists(st.floats() | st.sampled_from([0.0, 0.1, 1.0]), min_size=2, max_size=40), st.integers(1, 8))
def test_a_bins_test_passes_exactly_the_rows_up_to_it(values, n_cuts):
    data, binning, bins = binned(values, n_cuts)
    assert len(binning.cuts) <= n_cuts
    assert ((bins == MISSING) == data.table["x0"].missing()).all()
    for bin_ in range(1, binning.n_bins - 1):
        assert (naive.inside([binning.test(bin_)], data) == ((bins != MISSING) & (bins <= bin_))).all()


@pytest.mark.parametrize("zeros", [0, 9000])
def test_a_value_that_most_rows_share_leaves_cuts_for_the_rest(zeros):
    _, binning, _ = binned([0.0] * zeros + np.random.default_rng(0).lognormal(size=1000).tolist(), 32)
    assert len(binning.cuts) >= 28


def last_digit(value):
    """The power of ten of its last digit that is not 0."""
    return Decimal(repr(value)).normalize().as_tuple().exponent if value else np.inf


@given(st.integers(-3000, 3000), st.integers(1, 1500), st.sampled_from([1, 10, 1000]))
def test_no_number_in_the_range_is_rounder(start, width, scale):
    low, high = start / scale, (start + width) / scale
    (chosen,) = roundest(Numbers("x", np.empty(0)), np.array([low]), np.array([high])).tolist()
    assert low <= chosen < high
    assert last_digit(chosen) == max(last_digit(each / scale) for each in range(start, start + width))
