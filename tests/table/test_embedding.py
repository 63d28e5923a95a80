import json
from dataclasses import replace

import numpy as np
import pytest

from luckybox import InputError, Multibox
from luckybox.table import as_table
from luckybox.table.derived import Derived
from luckybox.table.embedding import Embedding

MAP = Embedding(("x0",), ("graph1",), (2.0,), ((0.0,), (4.0,)), ((-1.0,), (1.0,)))


def test_a_row_is_the_weighted_mean_of_the_landmarks_even_far_away():
    table = Derived([MAP]).extend(as_table(np.array([[2.0], [3.0], [1e6], [np.nan], [np.inf], [1e300]])))
    np.testing.assert_allclose(table["graph1"].values, [0, np.tanh(0.5), 1, *[np.nan] * 3], atol=1e-9)


def test_a_derivation_may_use_the_outputs_of_an_earlier_one():
    second = replace(MAP, inputs=("graph1",), outputs=("graph2",), bits=2.0)
    both = Derived([MAP, second])
    assert (both.inputs, both.outputs, both.bits_among(1)) == (("x0",), ("graph1", "graph2"), 2.0)
    np.testing.assert_allclose(both.extend(as_table([[2.0]]))["graph2"].values, [np.tanh(-1)], atol=1e-9)
    assert len({both, Derived((MAP, second))}) == 1
    with pytest.raises(InputError, match="graph1"):
        Derived([second, MAP])


@pytest.mark.parametrize(
    "damage",
    [
        {"inputs": []},
        {"outputs": ["x0"]},
        {"widths": [0.0]},
        {"widths": [1.0, 1.0]},
        {"landmarks": [], "coordinates": []},
        {"landmarks": [[0.0], [1.0, 2.0]]},
        {"landmarks": [[0.0], [float("nan")]]},
        {"coordinates": [[1.0]]},
        {"bits": -50.0},
    ],
)
def test_a_damaged_map_is_refused(tmp_path, damage):
    path = tmp_path / "rules.json"
    Multibox(default="a", derived=Derived([MAP])).save(path)
    assert Multibox.load(path).derived == Derived([MAP])
    saved = json.loads(path.read_text())
    path.write_text(json.dumps(saved | {"embedding": saved["embedding"] | damage}))
    with pytest.raises(InputError, match="damaged"):
        Multibox.load(path)


@pytest.mark.parametrize("n_values", [10, 1000, 10**5, 10**12])
@pytest.mark.parametrize("n_rows", [30, 5000])
def test_rows_equal_by_chance_are_not_taken_for_landmarks(n_values, n_rows):
    values = np.random.default_rng(0).integers(n_values, size=(200 + n_rows, 1)).astype(float)
    embedding = replace(MAP, landmarks=tuple(map(tuple, values[:200])), coordinates=((1.0,),) * 200)
    embedding.require_unseen(as_table(values[200:]))
    if n_values > n_rows:
        with pytest.raises(InputError, match="fitted on some of these rows"):
            embedding.require_unseen(as_table(values[170:]))
