"""The default for tables beside CatBoost and LightGBM, each from a frame in memory."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median

import schuss
from benchmarks import harness
from benchmarks.harness import Row, calls_per_second, wait_for_idle_threads
from benchmarks.peers.boosting import run_catboost, run_lightgbm
from benchmarks.tables import Result, Split, adult, in_time_order, large, run_schuss, suite

PEERS = {"CatBoost": run_catboost, "LightGBM": run_lightgbm}
# For each effort: the peer, and the targets for the ratios of speed and of loss.
EFFORTS = {1: ("CatBoost", 6, 1.0), 4: ("CatBoost", 1.5, 0.97), 0.1: ("LightGBM", 2, 1.0)}


def compare(
    task: str,
    pairs: dict[str, tuple[Result, Result]],
    peer: str,
    speed_target: float,
    loss_target: float = 1,
) -> Row:
    """Geometric means, over the tables of `pairs`, of our results and the peer's."""
    ratios = {name: ours.loss / theirs.loss for name, (ours, theirs) in pairs.items()}
    mean = geometric_mean(ratios.values())
    notes = f"loss {mean:.3f} of the peer's (target {loss_target:g}"
    notes += ")" if mean <= loss_target else ", missed)"
    if len(ratios) > 1:
        worst = max(ratios, key=lambda name: ratios[name])
        notes += f"; median {median(ratios.values()):.3f}, at worst {ratios[worst]:.2f} ({worst})"
        notes += f"; lower on {sum(ratio < 1 for ratio in ratios.values())} of {len(ratios)}"
    ours, theirs = (geometric_mean(pair[i].seconds for pair in pairs.values()) for i in (0, 1))
    return Row(task, ours, peer, theirs, "s", speed_target, notes)


def on_the_suite() -> Iterator[Row]:
    pairs: dict[float, dict[str, tuple[Result, Result]]] = {effort: {} for effort in EFFORTS}
    for split in suite():
        theirs = {name: run_peer(split) for name, run_peer in PEERS.items()}
        wait_for_idle_threads()
        for effort, (peer, *_) in EFFORTS.items():
            pairs[effort][split.name] = run_schuss(split, effort=effort), theirs[peer]
    for effort, targets in EFFORTS.items():
        yield compare(f"the suite, effort {effort}", pairs[effort], *targets)


def beside_lightgbm(task: str, splits: list[Split], speed_target: float) -> Row:
    pairs = {}
    for split in splits:
        pairs[split.name] = run_schuss(split), run_lightgbm(split)
        wait_for_idle_threads()
    return compare(task, pairs, "LightGBM", speed_target)


def on_a_million_rows(scratch: Path) -> Row:
    split = large(1_000_000, 50)
    row = beside_lightgbm(split.name, [split], 1)
    split.train.to_csv(scratch / "large.csv", index=False, float_format="%.5g")
    command = harness.schuss("train", scratch / "large.csv")
    row.notes += f"; from CSV {command.seconds:.1f} s and {command.peak_megabytes:.0f} MB"
    row.notes += f", for {8 * split.train.size / 1e6:.0f} MB of doubles"
    return row


def on_adult() -> Iterator[Row]:
    split = adult()
    row = compare("Adult", {"": (run_schuss(split), run_catboost(split))}, "CatBoost", 6)
    model = schuss.train(split.train, label=split.label)
    row.notes += f"; accuracy {model.evaluate(split.test)['accuracy']:.2%}"
    yield row

    parts = (replace(split, train=split.train[i : i + 100]) for i in range(0, 1000, 100))
    pairs = {f"part {i}": (run_schuss(one), run_catboost(one)) for i, one in enumerate(parts)}
    yield compare("100 rows of it", pairs, "CatBoost", 6)

    rows = split.test.drop(columns=split.label)
    speed = len(rows) * calls_per_second(lambda: model.predict_proba(rows))
    yield Row("prediction from Adult's frame", speed, "the target", 100_000, "/s", 1)
    one = rows[:1]
    wait = 1e6 / calls_per_second(lambda: model.predict_proba(one))
    yield Row("one row of that frame", wait, "the target", 200, "µs", 1)


def run(scratch: Path) -> Iterator[Row]:
    with warnings.catch_warnings(action="ignore", category=schuss.Notice):
        yield from on_the_suite()
        yield from on_adult()
        yield beside_lightgbm("the last fifth, in time order", list(in_time_order()), 0)
        yield on_a_million_rows(scratch)
