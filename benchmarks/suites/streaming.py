"""Logistic regression with `--l2 1e-5 --epochs 5 --memory 256M`, on files larger than that.

The 10 GB files are the 940 MB file of the suite `sparse`, eleven times over, and each is run once.
The suite needs 30 GB of disk.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness import Figure, Finished, Row, schuss
from benchmarks.suites.sparse import EPOCHS, L2, sparse_file, vowpal_wabbit

PACKAGES = ("vowpalwabbit",)
COPIES = 11


def repeated(path: Path, parts: Sequence[bytes], copies: int = COPIES) -> Path:
    """Writes each part several times, and then the next."""
    with path.open("wb") as out:
        for part in parts:
            out.writelines([part] * copies)
    return path


def stream(path: Path, scratch: Path) -> Finished:
    method = ("--l2", L2, "--epochs", EPOCHS, "--memory", "256M")
    return schuss("train", path, *method, "-o", scratch / "model", "--json")


def run(scratch: Path) -> Iterator[Row | Figure]:
    path = sparse_file(scratch)
    small = sorted(stream(path, scratch).seconds for _ in range(3))[1]
    large = stream(repeated(scratch / "large.svm", [path.read_bytes()]), scratch)
    reached = large.json["train"]["objective"]
    with path.open("rb") as lines:
        rows = list(lines)
    classes = [b"".join(row for row in rows if row.startswith(label)) for label in (b"-1", b"1")]
    in_order = stream(repeated(scratch / "large.svm", classes), scratch).json["train"]["objective"]
    (scratch / "large.svm").unlink()

    vw_seconds, _ = vowpal_wabbit(path, scratch, COPIES)
    notes = f"{large.peak_megabytes:.0f} MB resident; objective {reached:.5f}"
    yield Row("10 GB, file to model", large.seconds, "Vowpal Wabbit", vw_seconds, "s", notes)
    yield Figure("940 MB, file to model", f"{small:.1f} s")
    notes = f"{in_order / reached - 1:+.3%} from that of the shuffled file"
    yield Figure("10 GB sorted by label, objective", f"{in_order:.5f}", notes=notes)
