"""Noisy observations, rates that depend on time, and leaps: against closed forms and known fits."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import kinetics, noisy_counts
from benchmarks.kinetics import with_rates

ARRIVALS = "arrival: -> X; k\ncases ~ poisson(0.5*firings(arrival))\nk = 10\n"
CASES = [3, 7, 4, 6, 5, 2, 8, 5]
WEEKS = "week,cases\n" + "".join(f"{week + 1},{cases}\n" for week, cases in enumerate(CASES))


@pytest.fixture
def simulate(schuss):
    def run(network, until, steps, runs, *options):
        command = ("--until", until, "--steps", steps, "--runs", runs, *options)
        done = schuss("kinetics", "simulate", "-", *command, input=network)
        return pd.read_csv(io.StringIO(done.stdout)), done.stderr

    return run


@pytest.fixture
def files(tmp_path):
    def write(network, data):
        (tmp_path / "net.txt").write_text(network)
        (tmp_path / "data.csv").write_text(data)
        return "kinetics", "fit", "net.txt", "data.csv"

    return write


def assert_drawn_from(values, distribution):
    assert (
        stats.norm.sf(
            abs(values.mean() - distribution.mean()) * len(values) ** 0.5 / distribution.std()
        )
        > 1e-5
    )
    points = distribution.ppf([0.02, 0.2, 0.5, 0.8, 0.98])
    shares = (values.to_numpy()[:, None] <= points).mean(axis=0)
    assert shares == pytest.approx(distribution.cdf(points), abs=2.2 / len(values) ** 0.5)


@pytest.mark.parametrize(
    ("text", "distribution"),
    [
        ("normal(X, 3)", stats.norm(400, 3)),
        ("poisson(X/100)", stats.poisson(4)),
        ("poisson(X)", stats.poisson(400)),
        ("binomial(X, 0.3)", stats.binom(400, 0.3)),
        ("negbinomial(X, 0.7)", stats.nbinom(0.7, 0.7 / 400.7)),
        ("lognormal(X, 0.4)", stats.lognorm(0.4, scale=400)),
    ],
)
def test_an_observation_is_drawn_and_weighed_by_its_distribution(
    schuss, simulate, files, text, distribution
):
    network = f"X -> ; 0*X\nX = 400\ny ~ {text}\n"
    values = simulate(network, 1, 4999, 1)[0].y
    assert_drawn_from(values, distribution)
    fit = schuss.json(*files(network, values[:30].to_csv(index_label="time")))
    density = getattr(distribution, "logpmf", None) or distribution.logpdf
    assert fit["log_likelihood"] == pytest.approx(density(values[:30]).sum(), abs=1e-4)


@pytest.mark.parametrize("runs", [1, 8])  # One at a time, and in vector lanes.
def test_firings_follow_a_season_and_an_intervention(simulate, runs):
    network = """arrival: -> X; k*(1 + 0.9*sin(2*pi*time))
        at time > 700.3: k = 30
        k = 10; y ~ normal(firings(arrival), 0)"""
    rows = simulate(network, 1400, 2800, runs)[0].query("time > 0")
    rising = rows.time % 1 == 0.5
    for late, k in ((rows.time <= 700, 10), (rows.time > 701, 30)):
        assert_drawn_from(rows.y[late & rising], stats.poisson(k * (0.5 + 0.9 / np.pi)))
        assert_drawn_from(rows.y[late & ~rising], stats.poisson(k * (0.5 - 0.9 / np.pi)))


def test_a_short_pulse_is_not_missed(simulate):
    rows = simulate("-> X; piecewise(1e5, time > 3.1 && time < 3.1002, 0)", 10, 1, 2000)[0]
    assert_drawn_from(rows.X[rows.time == 10], stats.poisson(20))


@pytest.mark.parametrize("runs", [1, 8])
def test_a_season_that_overflows_is_refused(schuss, runs):
    command = ("kinetics", "simulate", "-", "--until", 2, "--runs", runs)
    network = "-> X; b*(1 + 5*sin(time))\nb = -1e308"
    assert "a rate must be finite" in schuss.error(*command, input=network)


def test_starting_counts_are_drawn(simulate):
    network = "S -> I; 0*S\nI ~ binomial(50, 0.2); S = 100 - I"
    rows = simulate(network, 1, 1, 3000)[0].query("time == 0")
    assert_drawn_from(rows.I, stats.binom(50, 0.2))
    assert (rows.S + rows.I == 100).all()


@pytest.mark.parametrize(
    ("network", "until", "distribution"),
    [
        ("X -> ; X\nX = 100000", 8, stats.binom(100_000, np.exp(-8))),
        ("X -> ; X\nX = 100000", 11, stats.binom(100_000, np.exp(-11))),
        ("X -> 2 X; X\nX = 3", 9, stats.nbinom(3, np.exp(-9), loc=3)),
        ("-> X; 5000\nX -> ; X", 10, stats.poisson(5000 * (1 - np.exp(-10)))),
    ],
)
def test_leaps_keep_the_distribution(simulate, network, until, distribution):
    rows = simulate(network, until, 1, 4000, "--leap", 0.03)[0]
    assert_drawn_from(rows.X[rows.time == until], distribution)


def test_only_slow_simulations_leap_and_they_say_so(simulate):
    rows, notice = simulate("X -> ; X\nX = 1e11", 2, 1, 1)
    assert "they leap" in notice and rows.X[1] == pytest.approx(1e11 * np.exp(-2), rel=1e-3)
    assert simulate("X -> ; X\nX = 1e5", 2, 1, 1)[1] == ""


def test_thinned_arrivals_have_a_closed_form(schuss, files, tmp_path):
    command = files(ARRIVALS + "yearly := 52*k\n", WEEKS)
    fit = schuss.json(*command, "--bands", "bands.csv", "--forecast", 3, "--report", "fit.html")
    counts = np.arange(100)
    chances = stats.poisson.pmf(np.array(CASES)[:, None], counts / 2)
    rates = np.linspace(5, 15, 1001)
    exact = np.log(chances @ stats.poisson.pmf(counts[:, None], rates)).sum(axis=0)
    rate, error = fit["rates"]["k"], fit["standard_errors"]["k"]
    assert fit["stop_reason"] == "converged" and fit["sampler"] == "particle_filter"
    assert rate == pytest.approx(rates[exact.argmax()], abs=0.3 * error)
    assert fit["log_likelihood"] == pytest.approx(exact.max(), abs=0.2)
    assert error == pytest.approx(0.01 / np.sqrt(-np.diff(exact, 2)[exact.argmax()]), rel=0.15)
    assert fit["derived"]["yearly"] == pytest.approx(52 * rate)
    assert fit["intervals"]["yearly"] == pytest.approx(
        52 * np.array(fit["intervals"]["k"]), rel=1e-4
    )

    bands = pd.read_csv(tmp_path / "bands.csv").set_index("time")
    assert list(bands.index) == list(range(12))
    assert bands["X-median"][8] == pytest.approx(80, abs=4)
    assert bands["cases-median"][7] > bands["cases-median"][6]  # They follow the data.
    assert bands["cases-low"][11] <= 1 and 10 <= bands["cases-high"][11] <= 13
    assert "forecast" in (tmp_path / "fit.html").read_text()


def test_dates_gaps_and_threads(schuss, files):
    def result(data, *options, network=ARRIVALS):
        return schuss.json(*files(network, data), *options) | {"fit_seconds": 0}

    weekly = result(WEEKS, "--threads", 1)
    assert result(WEEKS, "--threads", 3) == weekly
    days = pd.date_range("2024-12-30", periods=8, freq="7D")
    dated = pd.DataFrame({"Date": days, "Cases": CASES})[::-1].to_csv(index=False, sep=";")
    assert 7 * result(dated)["rates"]["k"] == pytest.approx(weekly["rates"]["k"], rel=0.04)
    assert result(dated, "--start-time", "2024-12-23") == result(dated)
    day_first = pd.DataFrame({"date": days.strftime("%d/%m/%Y"), "cases": CASES})
    assert result(day_first.to_csv(index=False)) == result(dated)
    # An empty week's arrivals do not count towards the next.
    gapped = "time,cases\n1,5\n2,\n3,NA\n4,5\n"
    assert result(gapped)["rates"]["k"] == pytest.approx(10, rel=0.12)


def test_exact_counts_under_a_rate_that_changes(schuss, files):
    network = "A -> ; piecewise(early, time < 1, late)*A\nearly = 1; late = 1"
    fit = schuss.json(*files(network, "time,A\n0,400\n1,300\n2,100\n"))
    assert fit["rates"] == pytest.approx({"early": np.log(4 / 3), "late": np.log(3)}, rel=0.03)
    exact = stats.binom.logpmf([300, 100], [400, 300], [3 / 4, 1 / 3]).sum()
    assert fit["log_likelihood"] == pytest.approx(exact, abs=0.2)


def test_exact_counts_too_large_for_exact_paths(schuss, files):
    fit = schuss.json(*files("-> A; k\nk = 1", "time,A\n0,0\n1,1e8\n"))
    assert fit["rates"]["k"] == pytest.approx(1e8, abs=3e3) and fit["leaped_share"] > 0.99
    assert fit["standard_errors"]["k"] == pytest.approx(1e4, rel=0.15)
    assert fit["log_likelihood"] == pytest.approx(stats.poisson.logpmf(1e8, 1e8), abs=0.2)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            "time,cases\n1,3\n2,2.5\n",
            "row 2: 'cases' is '2.5', but binomial observations are whole",
        ),
        ("time,cases\n1,3\n2,-1\n", "row 2: 'cases' is '-1'"),
        ("time,cases\n1,3\n2,4\n3,60\n4,0\n", "data row 3 (time = 3, cases = 60)"),
        ("time,cases\n0,3\n1,4\n", "give an earlier --start-time"),
        ("time,cases\n-1,3\n1,4\n", "row 1: 'time' is '-1', which is before the network starts"),
        ("date,cases,run\n2024-01-01,3,a\n2024-01-02,4,a\n2024-05-01,1,b\n", "different dates"),
        ("year,cases\n2001,3\n2002,4\n2003,1\n", "say with --start-time"),
        ("time,S\n1,3\n2,2\n", "has no column 'cases'"),
    ],
)
def test_impossible_data_is_refused(schuss, files, data, message):
    network = "ill: S -> ; k*S\nS = 50; k = 0.1\ncases ~ binomial(firings(ill), 0.9)"
    assert message in schuss.error(*files(network, data))


def test_a_likelihood_far_from_the_data_is_a_number(schuss, files):
    network = "X -> ; k*X\nX = 100; k = 1\ny ~ normal(0*X, 1)\n"
    fit = schuss.json(*files(network, "time,y\n1,1e10\n2,1e10\n"), "--fix", "k")
    assert fit["log_likelihood"] == pytest.approx(-1e20)


def test_noisy_lotka_volterra(schuss, files, shared):
    truth = noisy_counts.LOTKA_VOLTERRA_RATES
    data = (shared / "kinetics" / "lv_noise10.csv").read_text()
    at_truth = files(with_rates(noisy_counts.LOTKA_VOLTERRA, **truth), data)
    level = schuss.json(*at_truth, "--fix", ",".join(truth))["log_likelihood"]
    assert level == pytest.approx(-144.3, abs=0.45)
    guess = {"birth": 0.3, "predation": 0.015, "death": 0.2}
    fit = schuss.json(*files(with_rates(noisy_counts.LOTKA_VOLTERRA, **guess), data))
    assert fit["stop_reason"] == "converged" and fit["log_likelihood"] > level
    assert all(low < truth[name] < high for name, (low, high) in fit["intervals"].items())


def test_the_boarding_school(schuss, files, shared):
    network = with_rates(
        noisy_counts.SCHOOL.replace("/763", "/N"), N=763, **noisy_counts.SCHOOL_GUESS
    )
    data = (shared / "kinetics" / "boarding_school_flu.csv").read_text()
    fit = schuss.json(*files(network, data), "--ignore", "C")
    assert fit["rates"] == pytest.approx(noisy_counts.SCHOOL_RATES, rel=0.12)
    assert fit["log_likelihood"] == pytest.approx(-74, abs=0.7)
    assert any("rho is at or near 1" in finding for finding in fit["findings"])


def test_only_a_scale_that_is_held_at_one_is_told_to_start_higher(schuss, files):
    def fit(distribution, start, seen):
        network = f"X -> ; k*X\nseen ~ {distribution}\nX = 20; k = 1e-9; p = {start}"
        data = "time,seen\n" + "".join(f"{time},{seen}\n" for time in range(1, 9))
        return schuss.json(*files(network, data), "--fix", "k")

    at_one = "p is at or near 1, the most that a probability can be."
    assert at_one in fit("binomial(X, p)", 0.5, 20)["findings"]
    advice = " If it is a scale that may be larger, start it at 1 or more."
    assert at_one + advice in fit("poisson(p*X)", 0.5, 30)["findings"]
    assert fit("poisson(p*X)", 1, 30)["rates"]["p"] == pytest.approx(30 / 20, rel=0.01)


def test_the_log_likelihood_of_exact_counts(schuss, files, shared):
    data = (shared / "kinetics" / "eyam.csv").read_text()
    fit = schuss.json(*files(with_rates(kinetics.SIR, **kinetics.EYAM), data))
    assert fit["sampler"] == "mcmc" and fit["log_likelihood"] == pytest.approx(-40.518, abs=0.3)


def test_a_bad_fit_is_told(schuss, files):
    def findings(cases):
        data = pd.Series(cases, range(1, len(cases) + 1), name="cases").to_csv(index_label="time")
        return " ".join(schuss.json(*files(ARRIVALS, data))["findings"])

    random = np.random.default_rng(1)
    usual = random.poisson(40, 40)
    assert "Check that row" not in findings(usual) and "scatters" not in findings(usual)
    assert "data row 41 (time = 41, cases = 130). Check" in findings([*usual, 130])
    assert "cases scatters more" in findings(random.negative_binomial(3, 3 / 43, 40))


@pytest.mark.parametrize(
    ("times", "cases", "notice"),
    [
        ([1, 2, 5, 6], [5, 4, 6, 5], "data row 3 (time = 5, cases = 6) is taken to count all"),
        ([1, 2, 1, 2], [5, 4, 6, 5], "the times start again in data row 3"),
        (range(1, 14), range(1, 14), "like a running total"),
    ],
)
def test_tables_that_may_be_misread_get_a_notice(schuss, files, times, cases, notice):
    data = pd.DataFrame({"week": times, "cases": cases}).to_csv(index=False)
    assert notice in schuss(*files(ARRIVALS, data), "--fix", "k").stderr


def test_intervals_follow_a_bent_ridge(schuss, files):
    """Two normal means fix a - b well and a poorly, so the profile is known, and lopsided."""
    network = "X -> ; 0*X\ny ~ normal(a - b, 0.1); z ~ normal(a, 2)\na = 2; b = 1"
    data = "time,y,z\n" + "".join(f"{time},1,3\n" for time in range(1, 26))
    fit = schuss.json(*files(network, data))
    reach = np.sqrt(50 * np.log1p(stats.t.ppf(0.975, 48) ** 2 / 48)) * 2 / 5
    assert fit["intervals"]["a"] == pytest.approx([3 - reach, 3 + reach], abs=0.08)
    assert fit["intervals"]["b"] == pytest.approx([2 - reach, 2 + reach], abs=0.08)
