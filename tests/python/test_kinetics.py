"""schuss.kinetics, which must agree with the command line."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from schuss import Error, Notice, kinetics

DECAY = "A -> B; k*A\nA = 40; B = 0; k = 0.7\n"


def test_simulations_are_the_command_lines(schuss):
    command = ("kinetics", "simulate", "-", "--until", 2, "--steps", 4, "--runs", 20, "--seed", 5)
    runs = kinetics.simulate(DECAY, 2, 4, 20, seed=5)
    printed = pd.read_csv(io.StringIO(schuss(*command, input=DECAY).stdout))
    assert runs["A"].shape == (20, 5) and list(runs["time"]) == [0, 0.5, 1, 1.5, 2]
    np.testing.assert_array_equal(runs["B"].ravel(), printed["B"])
    summary = kinetics.simulate(DECAY, 2, 4, 20, seed=5, summary=True)
    np.testing.assert_allclose(summary["A-mean"], runs["A"].mean(0))
    np.testing.assert_allclose(summary["A-sd"], runs["A"].std(0, ddof=1))


@pytest.mark.filterwarnings("ignore:.*the times start again")
def test_a_fit_takes_simulations_frames_and_files(tmp_path):
    runs = kinetics.simulate(DECAY, 1, 1, 6)
    fit = kinetics.fit(DECAY, runs)
    assert fit.rates["k"] == pytest.approx(-np.log(runs["A"][:, 1].mean() / 40), rel=0.005)
    frame = pd.DataFrame({"time": [0, 1] * 6, "A": runs["A"].ravel(), "B": runs["B"].ravel()})
    frame.to_csv(tmp_path / "counts.csv", index=False)
    (tmp_path / "decay.txt").write_text(DECAY)
    assert kinetics.fit(DECAY, frame.set_index("time")).rates == fit.rates
    for other in (pl.DataFrame(frame.to_dict("list")), pa.table(frame).to_reader()):
        assert kinetics.fit(DECAY, other).rates == fit.rates
    assert kinetics.fit(tmp_path / "decay.txt", tmp_path / "counts.csv").rates == fit.rates
    frame["time"] = pd.to_datetime(["2024-01-01", "2024-01-02"] * 6)
    with pytest.warns(Notice, match="per day"):
        assert kinetics.fit(DECAY, frame).rates == fit.rates

    fit.save(tmp_path / "fitted.txt")
    fit.report(tmp_path / "fit.html")
    assert (tmp_path / "fitted.txt").read_text() == fit.network != DECAY
    assert "<svg" in (tmp_path / "fit.html").read_text() and "standard error" in repr(fit)


def test_a_fit_resumes_with_the_options_of_its_checkpoint(tmp_path):
    counts, state = {"time": [0, 1, 2], "A": [40, 22, 9]}, tmp_path / "state"
    whole = kinetics.fit(DECAY, counts, seed=3, starts=2, checkpoint=state)
    resumed = kinetics.fit(DECAY, counts, resume=state)
    assert (resumed.rates, resumed.starts) == (whole.rates, whole.starts)
    assert kinetics.fit(DECAY, counts, starts=2).rates != whole.rates
    with pytest.raises(Error, match="its fit had 3"):
        kinetics.fit(DECAY, counts, resume=state, seed=1)


def test_sbml_and_errors(shared):
    path = shared / "dsmts" / "00028" / "00028-sbml-l3v1.xml"
    assert kinetics.simulate(path, 50, 2)["X"][0, 1] == 50
    with pytest.raises(Error, match="takes A from 3 to 4"):
        kinetics.fit(DECAY, {"time": [0, 1], "A": [3, 4]})
    with pytest.raises(Error, match="no 'q' for fix"):
        kinetics.fit(DECAY, {"time": [0, 1], "A": [3, 2]}, fix=["q"])


def test_noisy_observations_are_simulated_fitted_and_forecast(tmp_path):
    network = DECAY + "y ~ normal(A, 2)\nhalf_life := ln(2)/k"
    runs = kinetics.simulate(network, 3, 6, 4)
    fit = kinetics.fit(network, {"time": runs["time"], "y": runs["y"]})
    low, high = fit.intervals["half_life"]
    assert low < np.log(2) / 0.7 < high < 1.5 * low
    assert fit.aic == 2 - 2 * fit.log_likelihood and fit.log_likelihood_error < 0.15
    bands = fit.bands(forecast=2, trajectory=3)
    assert bands["time"][-1] == 5 and bands["A-median"][0] == 40
    hidden = np.interp(runs["time"], bands["time"], bands["A-median"])
    assert np.abs(hidden - runs["A"][3]).max() <= 5
    fit.report(tmp_path / "fit.html")
    with pytest.raises(Error, match="forecast"):
        fit.bands(forecast=-1)


def test_a_fit_to_noisy_counts_is_the_command_lines(schuss, tmp_path):
    network = "A -> B; k*A\nA = 60; B = 0; k = 0.2; p = 0.5\nseen ~ binomial(B, p)\nhalf := ln(2)/k"
    counts = pd.DataFrame({"time": [1, 2, 3, 4, 6], "seen": [17, 30, np.nan, 41, 44]})
    (tmp_path / "net.txt").write_text(network)
    counts.to_csv(tmp_path / "counts.csv", index=False)
    command = ("kinetics", "fit", "net.txt", "counts.csv", "--seed", 3, "--starts", 2)
    printed = schuss.json(*command, "-o", "fitted.txt")
    assert printed["sampler"] == "particle_filter" and printed["rates"]["k"] > 0.3
    printed["intervals"] = {name: tuple(ends) for name, ends in printed["intervals"].items()}
    del printed["fit_seconds"]
    for data in (tmp_path / "counts.csv", counts, counts.to_dict("list")):
        fit = kinetics.fit(network, data, seed=3, starts=2)
        assert {name: getattr(fit, name) for name in printed} == printed
        assert fit.network == (tmp_path / "fitted.txt").read_text()
