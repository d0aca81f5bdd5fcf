"""What a study costs beyond its training runs, without the baseline."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import schuss, shared_data

HEADER = (
    "| study | whole command | its runs, and one reading of the data "
    "| curves, as a share of training |\n| --- | --: | --: | --: |"
)


def overhead(name: str, scratch: Path, data: tuple[object, ...], options: str) -> str:
    # A run of no epochs reads the data, and does little else that it does not report.
    idle = schuss("train", *data, "--epochs", 0, "--json")
    reading = idle.seconds - idle.json["train_seconds"] - idle.json["eval_seconds"]
    asked = (*options.split(), "--baseline", "never")
    study = schuss("study", *data, *asked, "-o", scratch / name, "--json")
    training, evaluation, curves = (
        sum(run[f"{part}_seconds"] for run in study.json["runs"])
        for part in ("train", "eval", "curve")
    )
    accounted = reading + training + evaluation
    return f"| {name} | {study.seconds:.2f} s | {accounted:.2f} s | {curves / training:.0%} |"


def run(scratch: Path) -> Iterator[str]:
    mnist, tables, libsvm = map(shared_data, ("mnist", "tables", "libsvm"))
    paper = "--optimizer sgd --lr 0.01 --epochs 3 --vary batch-size=1,64,128,256,full"
    yield overhead("MNIST, five batch sizes", scratch, (mnist, "--model", "cnn"), paper)
    adult = (tables / "adult.data.gz", "--model", "mlp")
    yield overhead("Adult, 6 networks", scratch, adult, "--vary batch-size=16,128 --seeds 3")
    a9a = (libsvm / "a9a.gz", "--test", libsvm / "a9a.t.gz", "--model", "logistic")
    yield overhead(
        "a9a, 9 logistic regressions", scratch, a9a, "--vary optimizer=sgd,asgd,adagrad --seeds 3"
    )

    ranking = schuss("audit", mnist, "--corrupt-labels", 0.1, "--top", 6000).output
    clean = sum(line.endswith(",0") for line in ranking.splitlines())
    yield (
        f"\nWith `schuss audit mnist --corrupt-labels 0.1`, {1 - clean / 6000:.1%} of the top "
        "6,000 rows are among the 6,000 corrupted ones."
    )
