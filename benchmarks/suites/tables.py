"""The default model for tables, beside CatBoost and LightGBM with their defaults.

Each fit starts from a pandas frame. The suite has twenty public tables of 1,338 to 45,730 rows, and
a random quarter of each is the test set. Loss is log loss or RMSE, as a ratio to the peer's, so
lower is better. Times and losses over several tables are geometric means.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median

import schuss
from benchmarks import harness
from benchmarks.harness import Figure, Row, calls_per_second, wait_for_idle_threads
from benchmarks.peers.boosting import run_catboost, run_lightgbm
from benchmarks.tables import Result, Split, adult, in_time_order, large, run_schuss, suite

PACKAGES = ("catboost", "lightgbm")
PEERS = {"CatBoost": run_catboost, "LightGBM": run_lightgbm}
EFFORTS = {1: "CatBoost", 4: "CatBoost", 0.1: "LightGBM"}


def compare(task: str, pairs: dict[str, tuple[Result, Result]], peer: str) -> Row:
    """Geometric means, over the tables of `pairs`, of our results and the peer's."""
    ratios = {name: ours.loss / theirs.loss for name, (ours, theirs) in pairs.items()}
    mean = geometric_mean(ratios.values())
    notes = f"loss {mean:.3f} of the peer's"
    if len(ratios) > 1:
        worst = max(ratios, key=lambda name: ratios[name])
        notes += f"; median {median(ratios.values()):.3f}, at worst {ratios[worst]:.2f} ({worst})"
        notes += f"; lower on {sum(ratio < 1 for ratio in ratios.values())} of {len(ratios)}"
    ours, theirs = (geometric_mean(pair[i].seconds for pair in pairs.values()) for i in (0, 1))
    return Row(task, ours, peer, theirs, "s", notes)


def on_the_suite() -> Iterator[Row]:
    pairs: dict[float, dict[str, tuple[Result, Result]]] = {effort: {} for effort in EFFORTS}
    for split in suite():
        theirs = {name: run_peer(split) for name, run_peer in PEERS.items()}
        wait_for_idle_threads()
        for effort, peer in EFFORTS.items():
            pairs[effort][split.name] = run_schuss(split, effort=effort), theirs[peer]
    for effort, peer in EFFORTS.items():
        yield compare(f"the suite, effort {effort}", pairs[effort], peer)


def beside_lightgbm(task: str, splits: list[Split]) -> Row:
    pairs = {}
    for split in splits:
        pairs[split.name] = run_schuss(split), run_lightgbm(split)
        wait_for_idle_threads()
    return compare(task, pairs, "LightGBM")


def on_a_million_rows(scratch: Path) -> Row:
    split = large(1_000_000, 50)
    row = beside_lightgbm(split.name, [split])
    split.train.to_csv(scratch / "large.csv", index=False, float_format="%.5g")
    command = harness.schuss("train", scratch / "large.csv")
    row.notes += f"; from CSV {command.seconds:.1f} s and {command.peak_megabytes:.0f} MB"
    row.notes += f", for {8 * split.train.size / 1e6:.0f} MB of doubles"
    return row


def on_adult() -> Iterator[Row | Figure]:
    split = adult()
    row = compare("Adult", {"": (run_schuss(split), run_catboost(split))}, "CatBoost")
    model = schuss.train(split.train, label=split.label)
    row.notes += f"; accuracy {model.evaluate(split.test)['accuracy']:.2%}"
    yield row

    parts = (replace(split, train=split.train[i : i + 100]) for i in range(0, 1000, 100))
    pairs = {f"part {i}": (run_schuss(one), run_catboost(one)) for i, one in enumerate(parts)}
    yield compare("100 rows of it", pairs, "CatBoost")

    rows = split.test.drop(columns=split.label)
    speed = len(rows) * calls_per_second(lambda: model.predict_proba(rows))
    yield Figure("rows predicted from Adult's frame", f"{speed:,.0f}/s")
    one = rows[:1]
    wait = 1e6 / calls_per_second(lambda: model.predict_proba(one))
    yield Figure("one row of that frame", f"{wait:.0f} µs")


def run(scratch: Path) -> Iterator[Row | Figure]:
    with warnings.catch_warnings(action="ignore", category=schuss.Notice):
        yield from on_the_suite()
        yield from on_adult()
        yield beside_lightgbm("the last fifth, in time order", list(in_time_order()))
        yield on_a_million_rows(scratch)
