import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from luckybox import InputError, Multibox
from luckybox.certificate import Certifier
from luckybox.table.examples import cancer, noise, parse_example, payments
from luckybox.table.shuffle import fingerprint
from tests.cells import cells

PLANTED = """CASE WHEN amount > 500 AND account_age_days < 45 THEN 'fraud'
    WHEN amount < 5 AND payments_last_day >= 9 THEN 'fraud'
    WHEN merchant = 'gift cards' AND device_score IS NULL THEN 'fraud' ELSE 'ok' END"""


def test_cancer_is_the_table_of_scikit_learn():
    theirs, ours = load_breast_cancer(), cancer()
    assert ours.table.names == [name.replace(" ", "_") for name in theirs.feature_names]
    assert np.array_equal(np.column_stack([column.values for column in ours.table]), theirs.data)
    assert cells(ours.labels) == list(theirs.target_names[theirs.target])


def test_each_planted_scheme_is_real_and_pays_for_itself():
    certificate = Certifier(payments()).certify(Multibox.from_sql(PLANTED))
    assert certificate.is_real
    assert not certificate.doubts
    assert all(box.precision > 0.8 and box.bits_earned > box.bits_cost for box in certificate.boxes)


@pytest.mark.parametrize("generate", [payments, noise])
def test_generated_tables_say_so_and_follow_their_seed(generate):
    assert "generated" in generate(50).notes[0]
    assert fingerprint(generate(50)) == fingerprint(generate(50)) != fingerprint(generate(50, seed=1))


@pytest.mark.parametrize("text", ["paiments", "noise:many", "noise:0", "cancer:10", "payments:99999999999"])
def test_bad_examples(text):
    with pytest.raises(InputError):
        parse_example(text)


def test_reading_imports_nothing_heavy(tmp_path):
    (tmp_path / "t.csv").write_text("x,c,target\n1,a,yes\n2,b,no\n")
    script = (
        "import sys; from luckybox.cli.options import TableArgs; from luckybox.rules import Multibox\n"
        "for table in (None, 'example:cancer', 't.csv'): TableArgs().rows(table, Multibox()).held\n"
        "print({'pandas', 'sklearn', 'polars', 'sqlglot'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr
