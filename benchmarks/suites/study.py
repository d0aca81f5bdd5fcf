"""What a study costs beyond its runs, and how well an audit ranks. Neither has a peer."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, schuss, shared_data


def overhead(name: str, scratch: Path, data: tuple[object, ...], options: str) -> Iterator[Row]:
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
    notes = f"preprocessing took {study.json['prepare_seconds']:.3f} s"
    yield Row(f"{name}, in all", study.seconds, "runs and reading", accounted, "s", 0.91, notes)
    yield Row(f"{name}, curves", curves, "training", training, "s", 4)


def run(scratch: Path) -> Iterator[Row]:
    mnist, tables, libsvm = map(shared_data, ("mnist", "tables", "libsvm"))
    paper = "--optimizer sgd --lr 0.01 --epochs 3 --vary batch-size=1,64,128,256,full"
    yield from overhead("mnist", scratch, (mnist, "--model", "cnn"), paper)
    adult = (tables / "adult.data.gz", "--model", "mlp")
    yield from overhead("adult", scratch, adult, "--vary batch-size=16,128 --seeds 3")
    a9a = (libsvm / "a9a.gz", "--test", libsvm / "a9a.t.gz", "--model", "logistic")
    yield from overhead("a9a", scratch, a9a, "--vary optimizer=sgd,asgd,adagrad --seeds 3")

    ranking = schuss("audit", mnist, "--corrupt-labels", 0.1, "--top", 6000).output
    clean = sum(line.endswith(",0") for line in ranking.splitlines())
    yield Row("audit of MNIST, clean rows in the top 6,000", clean, "a tenth", 600, "rows", 1)
