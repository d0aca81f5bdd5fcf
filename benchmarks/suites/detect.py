"""Intrusion detection with no options: quality on public data, and speed from a log to its alerts.

The data is NSL-KDD (Tavallaee, Bagheri, Lu and Ghorbani 2009), 10,180 flows of CIC-IDS2017 with web
attacks (Sharafaldin, Lashkari and Ghorbani 2018), 23,145 flows of IoT-23 (Garcia, Parmisano and
Erquiaga 2020), and three days of an Internet server's Zeek log (Active Countermeasures, RITA).
Figures of quality are means of five seeds. With attacks among unlabelled training flows, they are
means of three random splits, each with 30% for testing. Adult is a census table and no flows. It
stands for labelled traffic whose classes overlap, which those of the other sets do not.

Speeds are medians of five runs, and schuss's include starting the program. The peer is pandas with
scikit-learn's network of 64 units and Gaussian mixture of 128 parts, in single precision. It counts
no hosts and gives no reasons, and its time leaves out starting Python.
"""

import gzip
import statistics
import subprocess
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier

from benchmarks import contamination, drift, flows, incidents
from benchmarks.harness import PROGRAM, Figure, Row, schuss, shared_data, take_turns

ZEEK_CATEGORIES = ["id.resp_p", "proto", "service", "conn_state", "history"]
ZEEK_NUMBERS = [name for name in flows.FIELDS[6:] if name not in ZEEK_CATEGORIES]


def lines_of(name: str) -> list[bytes]:
    return gzip.decompress(shared_data(name).read_bytes()).splitlines(keepends=True)


def write(path: Path, lines: list[bytes]) -> Path:
    path.write_bytes(b"".join(lines))
    return path


def mean_of_seeds(scratch: Path, train: Path, test: Path) -> dict[str, float]:
    runs = []
    for seed in range(1, 6):
        seconds = schuss("detect", "train", train, "--seed", seed, "-o", scratch / "model").seconds
        result = schuss("detect", "eval", scratch / "model", test, "--json").json
        parts = {key: result[key]["detection_rate"] or 0 for key in ("seen", "unseen")}
        runs.append(result | parts | {"seconds": seconds})
    keys = ("accuracy", "false_alarm_rate", "auc", "seen", "unseen", "seconds")
    return {key: statistics.mean(run[key] for run in runs) for key in keys}


def nsl_kdd(scratch: Path) -> Iterator[Figure]:
    train, test = (shared_data(f"nsl-kdd/KDD{part}+.txt.gz") for part in ("Train", "Test"))
    mean = mean_of_seeds(scratch, train, test)
    notes = f"detects {mean['seen']:.1%} of seen kinds and {mean['unseen']:.1%} of unseen"
    yield Figure("KDDTest+, accuracy", f"{mean['accuracy']:.1%}", notes=notes)
    yield Figure("KDDTest+, false alarms", f"{mean['false_alarm_rate']:.1%}")
    notes = f"training takes {mean['seconds']:.2f} s"
    yield Figure("KDDTest+, AUC", f"{mean['auc']:.3f}", notes=notes)


def drifted() -> Iterator[str]:
    """A table of its own: the share of flows that raise an alert, as means over the folds."""
    rates = {
        budget: drift.alert_rates(false_alarm_rate=budget).drop(columns="auc")
        for budget in (0.03, 0.02, 0.01, 0.003)
    }
    names = [*rates[0.01].columns, "drifted, worst fold"]
    yield f"\n| budget | {' | '.join(names)} |\n| --: |" + " --: |" * len(names)
    for budget, folds in rates.items():
        shares = (budget, *folds.mean(), folds["drifted"].max())
        yield "| " + " | ".join(f"{share:.1%}" for share in shares) + " |"


def dirty_training(scratch: Path) -> Iterator[Figure]:
    """Each figure is the mean of three splits."""
    for labelled in contamination.labelled_sets():
        for share in (0, 0.01, 0.05):
            splits = [contamination.split(labelled, share, seed) for seed in range(3)]
            results = [contamination.our_result(labelled, *x, scratch) for x in splits]
            ours, found = (
                statistics.mean(x[k] for x in results) for k in ("auc", "detection_rate")
            )
            theirs = statistics.mean(contamination.forest_auc(labelled, *x) for x in splits)
            task = f"{labelled.name} with {share:.0%} attacks in training, AUC"
            notes = f"detects {found:.0%}"
            yield Figure(task, f"{ours:.3f}", f"{theirs:.3f} (isolation forest)", notes=notes)


def next_days(scratch: Path) -> Iterator[Figure]:
    """Trained on the server's first day. The five minutes of day 3's flood are left out."""
    first, *later = (incidents.Day(number) for number in (1, 2, 3))
    model = scratch / "model"

    def count_outside_flood(times: Any) -> int:
        return sum(not 0 <= time - incidents.FLOOD_TIME < 300 for time in times)

    rates: list[list[float]] = [[] for _ in later]
    for seed in range(1, 6):
        schuss("detect", "train", first.path, "--benign-only", "--seed", seed, "-o", model)
        for day, found in zip(later, rates, strict=True):
            times = [alert["time"] for alert in incidents.lines_from("score", model, day.path)]
            found.append(100 * count_outside_flood(times) / count_outside_flood(day.times))
    for number, found in enumerate(rates, 2):
        mean, notes = statistics.mean(found), f"the worst of five seeds has {max(found):.1f}%"
        yield Figure(f"server, alerts on day {number}", f"{mean:.1f}%", notes=notes)


def trees_auc(x: Any, y: Any, is_test: Any) -> float:
    x = x.set_axis(range(x.shape[1]), axis=1)  # LightGBM refuses some names.
    trees = LGBMClassifier(verbose=-1).fit(x[~is_test], y[~is_test])
    return float(roc_auc_score(y[is_test], np.asarray(trees.predict_proba(x[is_test]))[:, 1]))


def against_trees(task: str, ours: float, theirs: float) -> Figure:
    return Figure(f"{task}, AUC", f"{ours:.5f}", f"{theirs:.5f} (LightGBM)")


def census() -> contamination.LabelledSet:
    """It is no flows, but its classes overlap, as those of the flows here do not."""
    table = pd.read_csv(shared_data("tables/adult.data.gz"), header=None).add_prefix("column")
    is_rich = table.pop(table.columns[-1]).str.contains(">")
    texts = list(table.select_dtypes(exclude="number"))
    return contamination.LabelledSet("Adult", table, is_rich, texts, [])


def labelled_folds(scratch: Path) -> Iterator[Figure]:
    for labelled in (*contamination.labelled_sets(), census()):
        x = labelled.table.drop(columns=labelled.roles).replace([np.inf, -np.inf], np.nan)
        x = x.astype(dict.fromkeys(labelled.categories, "category"))
        folds = np.random.default_rng(0).integers(3, size=len(x))
        tests = [folds == fold for fold in range(3)]
        ours = statistics.mean(
            contamination.our_result(labelled, ~test, test, scratch, with_labels=True)["auc"]
            for test in tests
        )
        theirs = statistics.mean(trees_auc(x, labelled.is_attack, test) for test in tests)
        yield against_trees(f"{labelled.name} with labels, three folds", ours, theirs)


def read_zeek(path: Path, names: list[str]) -> Any:
    kinds = dict.fromkeys(ZEEK_CATEGORIES, "category") | dict.fromkeys(ZEEK_NUMBERS, "float32")
    return pd.read_csv(path, sep="\t", comment="#", names=names, na_values="-", dtype=kinds)


def iot_23(scratch: Path) -> Figure:
    name = "zeek/iot23.conn.log.labeled.gz"
    header = lines_of(name)[:8]
    lines = [line for line in lines_of(name) if not line.startswith(b"#")]
    half = len(lines) // 2
    train = write(scratch / "early", header + lines[:half])
    auc = mean_of_seeds(scratch, train, write(scratch / "late", header + lines[half:]))["auc"]
    table = read_zeek(shared_data(name), header[6].decode().split("\t")[1:])
    y = table.iloc[:, -1].str.contains("Malicious")
    theirs = trees_auc(table[ZEEK_CATEGORIES + ZEEK_NUMBERS], y, table.index >= half)
    return against_trees("IoT-23 with labels, the later half", auc, theirs)


def calibration(scratch: Path) -> Iterator[Figure]:
    """On three parts of the same benign traffic, of which the model has seen the first."""
    lines = [line for line in lines_of("nsl-kdd/KDDTrain+.txt.gz") if b",normal," in line]
    cuts = {"first": lines[:7000], "own": lines[7000:37_000], "fresh": lines[37_000:]}
    first, own, fresh = (write(scratch / name, part) for name, part in cuts.items())
    model = scratch / "model"
    schuss("detect", "train", first, "-o", model)
    for budget in (0.01, 0.001):
        schuss("detect", "calibrate", model, own, "--false-alarm-rate", budget, "-o", model)
        rate = schuss("detect", "eval", model, fresh, "--json").json["false_alarm_rate"]
        task = f"false alarms on fresh flows, for a budget of {budget:.1%}"
        yield Figure(task, f"{rate:.3%}")


def peer_pipeline(
    read: Callable[[], Any], numbers: list[Any], categories: list[Any], alerts: float, out: Path
) -> Callable[[], float]:
    """Gives a function that times it. `alerts` is the share of flows to write out."""

    def features(table: Any) -> Any:
        hot = pd.get_dummies(table[categories]).reindex(columns=dummies, fill_value=False)
        return np.hstack([np.log1p(table[numbers].fillna(0).to_numpy(np.float32)), hot.to_numpy()])

    sample = read().sample(3000, random_state=0)
    dummies = pd.get_dummies(sample[categories]).columns
    x = features(sample)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Only the sizes of the models matter.
        network = MLPClassifier((64,), max_iter=2).fit(x, np.arange(len(x)) % 4)
        mixture = GaussianMixture(128, covariance_type="diag", max_iter=1, reg_covar=0.1).fit(x)

    def seconds() -> float:
        out.unlink()
        start = time.perf_counter()
        table = read()
        x = features(table)
        blocks = np.array_split(x, len(x) // 8192)  # These stay in the cache.
        chances = np.vstack([network.predict_proba(block) for block in blocks])
        scores = -np.concatenate([mixture.score_samples(block) for block in blocks]) - chances[:, 0]
        found = table.iloc[:, :6].assign(score=scores, kind=chances.argmax(axis=1))
        found[scores > np.quantile(scores, 1 - alerts)].to_json(out, orient="records", lines=True)
        return time.perf_counter() - start

    return seconds


def speed(task: str, model: Path, log: Path, rows: int, *peer: Any) -> Row:
    read, numbers, categories = peer
    out = log.with_suffix(".alerts")

    def ours() -> float:
        out.unlink(missing_ok=True)
        with out.open("wb") as alerts:
            start = time.perf_counter()
            command = [str(PROGRAM), "detect", "score", str(model), str(log)]
            subprocess.run(command, stdout=alerts, stderr=subprocess.DEVNULL, check=True)
            return time.perf_counter() - start

    ours()
    share = out.read_bytes().count(b"\n") / rows
    seconds = take_turns(
        {"ours": ours, "peer": peer_pipeline(read, numbers, categories, share, out)}, 5
    )
    notes = f"{rows:,} flows, {share:.0%} of them alerts"
    speeds = {who: rows / spent for who, spent in seconds.items()}
    return Row(task, speeds["ours"], "pandas, scikit-learn", speeds["peer"], "/s", notes)


def kdd_speed(scratch: Path) -> Row:
    name = "nsl-kdd/KDDTrain+.txt.gz"
    lines = 4 * lines_of(name)
    log = write(scratch / "kdd.csv", lines)
    schuss("detect", "train", shared_data(name), "-o", scratch / "kdd")
    numbers = [0, *range(4, 41)]
    kinds = dict.fromkeys([1, 2, 3], "category") | dict.fromkeys(numbers, "float32")

    def read() -> Any:
        return pd.read_csv(log, header=None, usecols=range(41), dtype=kinds)

    return speed("NSL-KDD", scratch / "kdd", log, len(lines), read, numbers, [1, 2, 3])


def site_model(scratch: Path, name: str, *options: str) -> Path:
    labelled = [flow | {"label": "benign"} for flow in flows.office(20_000)]
    labelled += [flow | {"label": "scan"} for flow in flows.probes(500, flows.START + 2000)]
    (scratch / "site.log").write_text(flows.zeek_log(labelled, [*flows.FIELDS, "label"]))
    schuss("detect", "train", scratch / "site.log", *options, "-o", scratch / name)
    return scratch / name


def zeek_speeds(scratch: Path, model: Path) -> Iterator[Row]:
    hours = flows.office(50_000, 1)
    table, lines = scratch / "conn.log", scratch / "conn.json"
    table.write_text(flows.zeek_header() + 10 * flows.zeek_lines(hours))
    lines.write_text(5 * flows.json_lines(hours))
    columns = (ZEEK_NUMBERS, ZEEK_CATEGORIES)
    plain = site_model(scratch, "plain", "--no-host-counts")
    for task, used in (
        ("Zeek, with the peer's features", plain),
        ("Zeek, with host counts", model),
    ):
        yield speed(task, used, table, 500_000, lambda: read_zeek(table, flows.FIELDS), *columns)

    def read_json() -> Any:
        kinds = dict.fromkeys(ZEEK_CATEGORIES, "category")
        return pd.read_json(lines, lines=True, convert_dates=False).astype(kinds)

    yield speed("Zeek's JSON", model, lines, 250_000, read_json, *columns)


def peak_megabytes(model: Path, count: int) -> float:
    """Each flow has a source and a destination of its own, and raises an alert."""
    flow = flows.probes(1)[0] | {"id.orig_h": "a::0000:0000", "id.resp_h": "b::0000:0000"}
    line = flows.zeek_lines([flow]).encode()
    block = np.tile(np.frombuffer(line, np.uint8), (10_000, 1))
    starts = [line.index(prefix) + 3 for prefix in (b"a::", b"b::")]
    digits = np.array([list(b"%04d" % i) for i in range(10_000)], np.uint8)
    command = ["/usr/bin/time", "--format=%M", PROGRAM, "detect", "score", model, "-", "--group=60"]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdin=pipe, stdout=nowhere, stderr=pipe)
    assert process.stdin
    process.stdin.write(flows.zeek_header().encode())
    for index in range(count // len(block)):
        for start in starts:
            block[:, start : start + 4], block[:, start + 5 : start + 9] = digits[index], digits
        process.stdin.write(block.tobytes())
    *_, summary, kilobytes = process.communicate()[1].decode().splitlines()
    assert summary.startswith(f"{count:,} flows, {count:,} alerts"), summary
    return int(kilobytes) * 1024 / 1e6


def memory(model: Path) -> Iterator[Figure]:
    for count in (500_000, 10_000_000):
        task = f"memory with `--group`, {count:,} flows, each from a new host"
        yield Figure(task, f"{peak_megabytes(model, count):.0f} MB")


def latency(model: Path) -> Figure:
    command = [str(PROGRAM), "detect", "score", str(model), "-"]
    pipe = subprocess.PIPE
    delays = []
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as process:
        assert process.stdin and process.stdout
        process.stdin.write(flows.zeek_header().encode())
        for flow in flows.probes(50):
            start = time.perf_counter()
            process.stdin.write(flows.zeek_lines([flow]).encode())
            process.stdout.read(4096)
            delays.append(1000 * (time.perf_counter() - start))
            time.sleep(0.01)
        process.communicate()
    notes = f"the first includes starting; the median is {statistics.median(delays):.2f} ms"
    return Figure("longest delay of an alert in a pipe", f"{max(delays):.1f} ms", notes=notes)


def run(scratch: Path) -> Iterator[Row | Figure | str]:
    model = site_model(scratch, "site")
    yield from zeek_speeds(scratch, model)
    yield from memory(model)
    yield latency(model)
    yield kdd_speed(scratch)
    yield from nsl_kdd(scratch)
    yield from labelled_folds(scratch)
    yield iot_23(scratch)
    yield from calibration(scratch)
    yield from dirty_training(scratch)
    yield from next_days(scratch)
    yield from incidents.run(scratch)
    yield from drifted()
