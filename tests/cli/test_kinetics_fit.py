"""schuss kinetics fit, against exact maxima."""

import gzip
import re

import numpy as np
import pytest
from scipy.optimize import brentq

from benchmarks import kinetics
from benchmarks.master_equation import MasterEquation, Reaction
from tests.cli.samples import until_interrupted

SIR = kinetics.with_rates(kinetics.SIR, alpha=1, beta=0.01)
DECAY = "A -> ; k*A\nk = 1 # per day\nA = 40\n"
# Survivors are binomial, so the maximum is -ln(20 / 80), with a known standard error.
HALVINGS = "time,A\n0,40\n1,11\n0,40\n1,9\n"
RATE, ERROR = np.log(4), np.sqrt(0.75 / (0.25 * 80))


@pytest.fixture
def files(tmp_path):
    def write(network, data):
        (tmp_path / "net.txt").write_text(network)
        (tmp_path / "data.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
        return "kinetics", "fit", "net.txt", "data.csv"

    return write


@pytest.mark.parametrize("factor", [0.1, 10, 1e9])
def test_eyam_reaches_the_exact_maximum(schuss, files, shared, factor):
    start = {name: factor * rate for name, rate in kinetics.EYAM.items()}
    data = (shared / "kinetics" / "eyam.csv").read_text()
    fit = schuss.json(*files(kinetics.with_rates(kinetics.SIR, **start), data), "--starts", 1)
    assert fit["rates"] == pytest.approx(kinetics.EYAM, rel=0.01)
    errors = {name: fit["standard_errors"][name] / fit["rates"][name] for name in start}
    assert errors == pytest.approx(kinetics.EYAM_ERRORS, rel=0.1)
    assert fit["stop_reason"] == "converged"


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_the_unit_of_time_does_not_matter(schuss, files, unit):
    fit = schuss.json(*files(DECAY, HALVINGS.replace("\n1,", f"\n{unit},")))
    assert fit["rates"]["k"] * unit == pytest.approx(RATE, rel=0.02)


@pytest.mark.parametrize("start", [0.5, 1, 4096])
def test_a_rate_whose_paths_all_have_one_score(schuss, files, start):
    """The counts tell every firing, so the estimate is a Poisson mean."""
    fit = schuss.json(*files(f"-> X; k\nk = {start}\n", "time,X\n0,0\n1,40\n2,100\n"))
    assert (fit["rates"]["k"], fit["standard_errors"]["k"]) == pytest.approx((50, 5), rel=0.01)


def test_immigration_and_death_at_uneven_times(schuss, files):
    data = kinetics.immigration_data(0)
    network = kinetics.with_rates(kinetics.IMMIGRATION, k1=1, k2=1)
    fit = schuss.json(*files(network, data.to_csv(index=False)))
    assert fit["rates"] == pytest.approx(kinetics.immigration_maximum(data), rel=0.02)
    assert [start["verdict"] for start in fit["starts"]] == ["agrees"] * 4


@pytest.mark.parametrize(
    "data",
    [
        HALVINGS,
        "\ufeffRun;Time (days);a;notes\r\nx;7,5;40;\r\ny;2;9;late\r\nx;8,5;11;\r\ny;1;40;\r\n",
        "date,A,id\n2024-02-28,40,1\n2024-02-29,11,1\n2024-03-31,40,2\n2024-04-01,9,2\n",
        "date,A,id\n20240229,40,1\n20240301,11,1\n20240331,40,2\n20240401,9,2\n",
        "time,A\n0,\n0.3,NA\n1,11\n0,40\n1,9\n2,\n",
        "time,A\n0,80\n1,20\n",
        gzip.compress(HALVINGS.encode(), mtime=0),
    ],
)
def test_data_as_people_save_it(schuss, files, data):
    fit = schuss.json(*files(DECAY, data))
    assert fit["rates"]["k"] == pytest.approx(RATE, rel=0.005)
    assert fit["standard_errors"]["k"] == pytest.approx(ERROR, rel=0.03)


COUNTS = "time,A\n" + "".join(f"{time},40\n" for time in range(50_000))


@pytest.mark.parametrize(
    "data, status, message",
    [
        ("date,A\n01/02/2024,40\n02/02/2024,11\n", 1, "write them as 2024-01-31"),
        (COUNTS + "50000,few\n", 1, "'few' is not a number, but the column 'A' holds numbers"),
        ('time,A\n0,40\n1,"11\n2,3\n', 1, "give --quotes no"),
        ("run,time,A\n2.1,0,40\n2.10,1,11\n3.05,0,40\n3.05,1,9\n", 0, "are taken as one number"),
    ],
    ids=["dates", "word", "quote", "codes"],
)
def test_messages_about_a_table_suggest_only_options_that_exist(
    schuss, files, data, status, message
):
    said = schuss(*files(DECAY, data), status=status).stderr
    assert message in said
    options = re.findall(r"--[a-z-]+", schuss("kinetics", "fit", "--help").stdout)
    assert set(re.findall(r"--[a-z-]+", said)) <= set(options)


def test_a_last_count_that_is_the_sum_of_the_rest_is_kept(schuss, files):
    rows = "".join(f"{day},{count}\n" for day, count in enumerate([1] * 9 + [9]))
    fit = schuss.json(*files("-> A; k\nk = 1", "time,A\n" + rows))
    assert fit["rates"]["k"] == pytest.approx(8 / 9, rel=0.005)


def test_a_hidden_species_starts_from_the_network_at_time_zero(schuss, files):
    fit = schuss.json(*files("A -> B; k*A\nA = 80; B = 0; k = 9", "time,B\n1,60\n"))
    assert fit["rates"]["k"] == pytest.approx(RATE, rel=0.005)


def test_a_hidden_stage_feeds_the_observed_one(schuss, files):
    """More people fall ill than the counts show at once, and the fit must find how many."""
    network = "S + I -> 2 I; b*S*I\nI -> B; i*I\nB -> ; r*B\nS = 7; I = 2; b = 1; i = 2; r = 1"
    beds = [0, 2, 3, 2, 3, 2, 1, 1, 0, 0, 0, 0]
    data = "time,B\n" + "".join(f"{day},{count}\n" for day, count in enumerate(beds))
    fit = schuss.json(*files(network, data), "--effort", 0.02)
    reactions = [Reaction((0, 1), (1, 1)), Reaction((1,), (2,)), Reaction((2,), ())]
    master = MasterEquation(reactions, (7, 2, 0))
    runs = np.array([[[np.nan, np.nan, count] for count in beds]])
    rates = [fit["rates"][name] for name in "bir"]
    assert master.log_likelihood(rates, runs) > master.maximum(runs, [[0.3, 1, 0.4]]) - 0.05


def test_both_directions_of_a_net_rate_are_fitted(schuss, files):
    data = "time,A,B\n0,30,0\n0.5,20,10\n1,17,13\n1.5,19,11\n2,14,16\n"
    net, split = (
        schuss.json(*files(reactions + "\nf = 1; r = 1", data), "--effort", 0.005)["rates"]
        for reactions in ("A -> B; f*A - r*B", "A -> B; f*A\nB -> A; r*B")
    )
    assert net == pytest.approx(split, rel=0.05)


def test_parameters_that_the_data_cannot_tell_apart(schuss, files):
    network = "A -> ; k*m*A\nB -> ; d*B\nC -> ; z*C\nk = 1; m = 2; d = 1; z = 1"
    command = files(network, "time,A,B,C\n0,80,80,5\n1,20,20,5\n")
    fit = schuss.json(*command, "--effort", 0.05)
    assert fit["undetermined"] == [["k", "m"], ["z"]]
    assert fit["rates"]["k"] * fit["rates"]["m"] == pytest.approx(RATE, rel=0.02)
    assert fit["standard_errors"]["k"] is None
    assert fit["standard_errors"]["d"] == pytest.approx(ERROR, rel=0.05)
    assert "cannot tell k and m apart" in fit["findings"][0]

    fit = schuss.json(*command, "--fix", "m,z")
    assert fit["rates"] == pytest.approx({"k": RATE / 2, "d": RATE}, rel=0.005)


def test_a_rate_that_is_zero_for_some_parameters(schuss, files):
    network = "A -> B; p*k*A\nA -> C; (1 - p)*k*A\np = 0.1; k = 1"
    fit = schuss.json(*files(network, "time,A,B,C\n0,80,0,0\n1,20,57,3\n"))
    assert fit["rates"] == pytest.approx({"p": 0.95, "k": RATE}, rel=0.005)


def test_starts_that_end_at_another_peak_are_reported(schuss, files):
    # The rate never reaches the 400 that the data ask for, so each of its peaks is a maximum.
    network = "-> A; 100*(2 + 0.5*sin(4*ln(k)) - 0.05*ln(k)^2)\nk = 7"
    fit = schuss.json(*files(network, "time,A\n0,0\n1,400\n"), "--starts", 6)

    def log_likelihood(rates):
        rate = 100 * (2 + 0.5 * np.sin(4 * np.log(rates["k"])) - 0.05 * np.log(rates["k"]) ** 2)
        return 400 * np.log(rate) - rate

    gaps = [log_likelihood(fit["rates"]) - log_likelihood(start["to"]) for start in fit["starts"]]
    assert min(gaps) > -0.1 and max(gaps) > 5
    for start, gap in zip(fit["starts"], gaps, strict=True):
        assert start["verdict"] == ("less_likely" if gap > 2 else "agrees")
        assert start["log_likelihood_shortfall"] == pytest.approx(gap, rel=0.15, abs=0.5)


def test_results_do_not_depend_on_the_threads(schuss, files):
    command = (*files(SIR, "time,R\n0,0\n1,20\n2,90\n"), "--effort", 0.005)
    one, three = (schuss(*command, "--threads", threads).stdout for threads in (1, 3))
    assert one == three and "alpha" in one


@pytest.mark.parametrize(
    ("network", "data"),
    [
        (SIR, "time,R\n0,0\n1,20\n2,90\n"),  # Hidden counts.
        ("-> X; b\nX -> ; d*X\nb = 9; d = 1", "time,X\n0,0\n1,9\n2,14\n3,11\n4,17\n"),  # Controls.
        (SIR + "y ~ poisson(I)", "time,y\n1,20\n2,30\n3,9\n"),  # Particle filters.
    ],
)
def test_a_resumed_fit_is_the_unbroken_one(schuss, files, tmp_path, network, data):
    command, options = files(network, data), ("--effort", 0.01, "--seed", 7, "--starts", 3)
    whole = schuss.json(*command, *options)
    fit = until_interrupted(
        schuss, (*command, *options, "--checkpoint", "state"), tmp_path / "state"
    )
    while fit is None:
        fit = until_interrupted(schuss, (*command, "--resume", "state"), tmp_path / "state")
    finished = schuss.json(*command, *options, "--resume", "state")
    for result in (whole, fit, finished):
        del result["fit_seconds"]
    assert fit == whole and finished == whole


def test_a_checkpoint_resumes_only_its_own_fit(schuss, files):
    schuss(*files(DECAY, HALVINGS), "--checkpoint", "state", "--seed", 5)
    resume = ("--resume", "state")
    assert "--seed: its fit had 5" in schuss.error(*files(DECAY, HALVINGS), *resume, "--seed", 1)
    assert "other counts" in schuss.error(*files(DECAY, HALVINGS.replace("11", "12")), *resume)
    assert "another network" in schuss.error(*files("A -> ; 2*k*A\nk = 1", HALVINGS), *resume)
    command = (*files(DECAY, HALVINGS), "--checkpoint", "data.csv")
    assert "another file" in schuss.error(*command, status=2)


def test_the_fitted_network_and_the_report_are_written(schuss, files, tmp_path):
    data = "run,time,A\n<b>,0,40\n<b>,1,11\n2,0,40\n2,1,9\n"
    fit = schuss.json(*files(DECAY, data), "-o", "out.txt", "--report", "fit.html")
    assert (tmp_path / "out.txt").read_text() == DECAY.replace("1 #", f"{fit['rates']['k']:.7g} #")
    page = (tmp_path / "fit.html").read_text()
    assert page.count("<figure>") == 5 and "<polygon" in page
    assert "&#60;b&#62;" in page and "<b>" not in page
    assert "another file" in schuss.error(*files(DECAY, data), "-o", "net.txt", status=2)
    assert "end in .txt" in schuss.error(*files(DECAY, data), "-o", "out.xml", status=2)


def test_sbml_is_written_back_with_its_local_parameters(schuss, files, shared):
    network = (shared / "dsmts" / "00022" / "00022-sbml-l3v1.xml").read_text()
    command = (*files(network, "time,X\n0,0\n1,9\n2,20\n"), "--fix", "Mu", "--starts", 1)
    fit = schuss.json(*command, "-o", "out.xml")
    again = schuss.json("kinetics", "fit", "out.xml", *command[3:])
    assert list(fit["rates"]) == ["Immigration.Alpha"]
    assert again["starts"][0]["from"] == pytest.approx(fit["rates"], rel=1e-5)


@pytest.mark.parametrize(
    ("network", "data", "message"),
    [
        (
            SIR,
            "time,S,I,R\n0,9,1,0\n1,8,2,0\n2,8,1,0",
            "time 1 to time 2: no reaction changes S + I + R, yet it goes from 10 to 9",
        ),
        (
            SIR,
            "time,S\n0,254\n1,200\n2,201",
            "time 1 to time 2: no combination of the reactions takes S from 200 to 201",
        ),
        (SIR, "time,S,I\n0,9,1\n1,7,\n2,,3\n3,8,", "time 1 to time 3: no combination"),
        (
            SIR,
            "time,R\n0,0\n1,5\n2,262",
            "time 0 to time 2: no combination of the reactions takes R from 0 to 262",
        ),
        (
            SIR,
            "run,time,S,I\na,0,9,1\na,1,9,0\na,2,8,1\nb,0,1,1",
            "'a': no path of the network leads from time 1 to time 2: 'infection' would have to "
            "fire, but it needs I",
        ),
        (
            "2 A -> ; k*A*(A - 1)\nk = 1",
            "time,A\n0,9\n1,6",
            "no whole number of firings takes A from 9 to 6",
        ),
        ("2 A -> A; k*A*(A - 1)\nk = 1", "time,A\n0,3\n1,0", "in every order of firings"),
        ("-> 2 A; k\nA -> ; m*A/(2 >= A)\nk = 1; m = 2", "time,A\n0,2\n3,6", "became infinite"),
        (DECAY, "time,A\n0,9\n1,-1", "row 2: 'A' is '-1', but a species' counts are taken as"),
        (DECAY, "time,A\n0,9\n1,2.5", "row 2: 'A' is '2.5'"),
        (DECAY, "time,A\n0,9\n1,5\n1,4", "as in row 2"),
        (DECAY, "time,A\n-1e308,9\n1e308,5", "must be from 1e-100 to 1e+100 apart"),
        (DECAY, "time,A\n0,9\n1e-320,5", "must be from 1e-100 to 1e+100 apart"),
        (DECAY, "time,A,B\n0,9,1\n1,5,1", "'B' is no species"),
        (DECAY, "when,A\n0,9\n1,5", "a column called 'time'"),
        (DECAY, "time,A\n0,9", "two times or more"),
        (
            "-> A; k*(2.5 - A)\nk = 1",
            "time,A\n0,0\n1,2\n2,3",
            "at the fitted values, the rate of '-> A' is -",
        ),
        (DECAY + "at time > 1: A = 5", HALVINGS, "with events"),
        ("A -> ; (k + 1)*A\nk = 0", HALVINGS, "start it above 0, or --fix it"),
    ],
)
def test_what_cannot_be_fitted_is_refused(schuss, files, network, data, message):
    assert message in schuss.error(*files(network, data))


def test_a_rise_towards_fast_hidden_rates_is_followed(schuss, files):
    """Sampling ends on a plateau, and the peak is where d and r are hundreds of times faster."""
    network = (
        "A -> B; f*A\nB -> ; d*B\nA + B -> 2 A; r*A*B\nA = 11; B = 1; f = 0.2; d = 0.2; r = 0.1"
    )
    counts = [11, 10, 7, 4, 1, 1, 1, 0, 0]
    data = "time,A\n" + "".join(f"{time},{count}\n" for time, count in enumerate(counts))
    fit = schuss.json(*files(network, data), "--effort", 0.01)
    reactions = [Reaction((0,), (1,)), Reaction((1,), ()), Reaction((0, 1), (0, 0))]
    master = MasterEquation(reactions, (11, 1))
    runs = np.array([[[count, np.nan] for count in counts]])
    slow, fast = (master.maximum(runs, [guess]) for guess in ([0.3, 0.3, 1e-3], [1, 500, 100]))
    assert fast > slow + 0.5
    assert master.log_likelihood([fit["rates"][name] for name in "fdr"], runs) > fast - 0.05
    assert fit["stop_reason"] == "converged" and ["d", "r"] in fit["undetermined"]


def test_the_exact_likelihood_at_uneven_times_gives_the_closed_form(schuss, files):
    """Sampling stays where k is negligible, so the master equation gives k and its error."""
    times, counts = np.array([0, 0.13, 0.9, 1.07, 3.3]), np.array([40, 36, 17, 15, 2])
    data = "time,A\n" + "".join(f"{t},{n}\n" for t, n in zip(times, counts, strict=True))
    fit = schuss.json(*files("A -> ; (0.3 + k)*A\nk = 1e-5", data), "--starts", 1)
    gaps, deaths = np.diff(times), -np.diff(counts)
    rate = brentq(lambda k: gaps @ (deaths / np.expm1(k * gaps) - counts[1:]), 0.1, 10)
    information = deaths @ (gaps**2 * np.exp(rate * gaps) / np.expm1(rate * gaps) ** 2)
    assert fit["stop_reason"] == "converged" and fit["monte_carlo_errors"]["k"] == 0
    assert fit["rates"]["k"] == pytest.approx(rate - 0.3, rel=2e-3)
    assert fit["standard_errors"]["k"] == pytest.approx(information**-0.5, rel=0.01)


@pytest.mark.parametrize("start", [2e-4, 1e-6])
def test_a_fit_that_is_stuck_near_a_rate_of_zero_has_not_converged(schuss, files, start):
    """Most arrivals come in threes, but the likelihood is flat in the logarithm of a tiny rate."""
    counts = np.cumsum([0, 3, 0, 1, 3, 0, 4, 0, 3, 1, 0, 6, 0, 1, 3, 0, 0, 4, 1, 3])
    data = "time,X\n" + "".join(f"{time},{count}\n" for time, count in enumerate(counts))
    command = files(f"-> X; a\n-> 3 X; b\na = 1; b = {start}", data)
    fit = schuss.json(*command, "--starts", 1, "--effort", 0.05)
    assert fit["stop_reason"] == "effort" and "so fit again from there" in fit["findings"][-1]
