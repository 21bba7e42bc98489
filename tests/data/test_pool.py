import numpy as np
import pandas as pd
import pytest

from rarerank import RareRankWarning
from rarerank.data.pool import warn_of_serial_days
from rarerank.data.schema import Schema
from rarerank.data.series import as_series


def test_serial_days_under_a_dates_name_are_pointed_out():
    table = pd.DataFrame({"salary": [45_322, 45_400], "OrderDate": [45_322.5, np.nan], "date_count": [1, 2]})
    schema = Schema.learn(table)
    with pytest.warns(RareRankWarning, match="'OrderDate'.*serial days") as seen:
        warn_of_serial_days(schema, schema.read(table), np.arange(3))
    assert len(seen) == 1


def test_a_whole_float_does_not_round_a_long_key_beside_it():
    assert as_series([2**53 + 1, 7.0, None]).to_list() == [2**53 + 1, 7, None]
