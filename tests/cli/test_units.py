"""A row of units under the header changes nothing."""

import io

import numpy as np
import pandas as pd
import pytest

import schuss as library

HEADER = "when,site,mass,speed,heat,kind\n"
UNITS = [
    ",,kg,m/s,[°C],\n",
    "UTC,name,(kg),(USD),%,class\n",
    "-,-,kg,1,µm,-\n",
    ",,,km/h,,\n",
    "TS,RN,kg,m/s,Deg C,\n,,Avg,Smp,Max,\n",
]


def body(rows):
    random = np.random.default_rng(0)
    return "".join(
        f"2024-01-{1 + row % 28:02},{'AB'[row % 2]},{mass:.2f},{speed:.2f},{row % 3},{mass > 0}\n"
        for row, (mass, speed) in enumerate(random.normal(size=(rows, 2)))
    )


def outcome(schuss, text):
    notices = schuss("train", "-", "--model", "logistic", "-o", "model", input=text).stderr
    return schuss("predict", "model", "-", "--probabilities", input=text).stdout, notices


@pytest.mark.parametrize("rows", [8, 300])
@pytest.mark.parametrize("units", UNITS)
def test_the_file_gives_what_the_clean_one_does(schuss, units, rows):
    found, notices = outcome(schuss, HEADER + units + body(rows))
    assert found == outcome(schuss, HEADER + body(rows))[0]
    assert "of units under the header" in notices


@pytest.mark.parametrize(
    ("header", "units", "gap"),
    [
        ("# mass,speed,kind", "# kg,m/s,-", ","),
        ("# mass speed kind", "# [kg] [m/s] [-]", " "),
        (",speed,kind", ",m/s,class", ","),
    ],
)
def test_the_columns_keep_their_names(schuss, header, units, gap):
    rows = "".join(f"{row % 4}.5{gap}{row % 3}{gap}{row % 2}\n" for row in range(6))
    outcome(schuss, f"{header}\n{units}\n{rows}")
    found = schuss("predict", "model", "-", "--probabilities", input=f"{header}\n{rows}").stdout
    assert found == outcome(schuss, f"{header}\n{rows}")[0]


@pytest.mark.parametrize("rows", [20, 300])
def test_joined_files_have_their_units_again(schuss, rows):
    joined = outcome(schuss, 2 * (HEADER + UNITS[0] + body(rows)))[0]
    assert joined == outcome(schuss, HEADER + 2 * body(rows))[0]


@pytest.mark.parametrize("row", ["2024-01-01,A,heavy,1.5,2,True\n", ",A,heavy,,,True\n"])
def test_a_first_row_with_a_stray_word_is_still_an_error(schuss, row):
    error = schuss.error("train", "-", input=HEADER + row + body(300))
    assert "line 2: 'heavy' is not a number" in error


def test_pandas_may_have_numbered_the_row_and_added_a_constant(schuss):
    clean, given = (
        pd.read_csv(io.StringIO(HEADER + units + body(50))).assign(batch="first")
        for units in ("", UNITS[0])
    )
    given, clean = (x[["batch", *x.columns[:-1]]].to_csv() for x in (given, clean))
    assert outcome(schuss, given)[0] == outcome(schuss, clean)[0]


def test_a_frame_of_such_a_file():
    clean, given = (
        pd.read_csv(io.StringIO(HEADER + units + body(300))) for units in ("", UNITS[0])
    )
    expected = library.train(clean, label="kind", model="logistic").predict_proba(clean)
    with pytest.warns(library.Notice, match="a row of units"):
        model = library.train(given, label="kind", model="logistic")
    np.testing.assert_array_equal(model.predict_proba(clean), expected)
    with pytest.warns(library.Notice, match="in 1 of 301 rows"):
        np.testing.assert_array_equal(model.predict_proba(given)[1:], expected)
