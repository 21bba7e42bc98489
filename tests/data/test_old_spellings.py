"""`v1/german.model` was written by release 0.1.0, from a German CSV file with --missing -999 --missing unknown."""

from pathlib import Path

import pandas as pd
from numpy.testing import assert_allclose

from rarerank import load

ROWS = """amount;day;urgent;age;region;note
91.234 €;01.02.2024;yes;-999;unknown;called
2.500 €;03.04.2024;no;30;?;
70.000 €;05.06.2024;yes;45;north;
"""
OLD_ANSWERS = [0.8903277293151127, 0.0026515141515232213, 0.5239980495113319]


def test_a_model_of_version_1_keeps_its_spellings_in_files_and_frames(tmp_path):
    model, path = load(Path(__file__).parent / "v1" / "german.model"), tmp_path / "new.csv"
    path.write_text(ROWS, encoding="utf-8")
    model.save(tmp_path / "again.model")
    for table in (path, pd.read_csv(path, sep=";")):
        for one in (model, load(tmp_path / "again.model")):
            assert_allclose(one.predict_proba(table)[:, 1], OLD_ANSWERS, rtol=1e-12)
