"""The tutorial works as it is written."""

import gzip
import os
import re
import subprocess
from pathlib import Path

import pandas as pd

PAGE = (Path(__file__).resolve().parent.parent / "docs/guides/tables.md").read_text()


def blocks(language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL))


def test_the_churn_project(schuss, shared, monkeypatch):
    monkeypatch.chdir(schuss.folder)
    monkeypatch.setenv("PATH", str(schuss.program.parent), prepend=os.pathsep)
    packed = (shared / "table-suite" / "telco_churn.csv.gz").read_bytes()
    Path("churn.csv").write_bytes(gzip.decompress(packed))
    subprocess.run(["bash", "-e", "-c", blocks("sh")], check=True, capture_output=True)
    names = {}
    exec(blocks("python"), names)

    calls, truth = pd.read_csv("calls.csv"), pd.read_csv("next-month.csv").churn
    assert 0.72 < (calls.prediction[truth == "Yes"] == "Yes").mean() < 0.88
    assert calls.reason_1.mode()[0] in ("contract", "tenure")
    assert names["aucs"].mean() > 0.84
    assert names["model"].threshold < 0.4
