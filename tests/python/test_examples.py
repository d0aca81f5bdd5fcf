"""Runs the examples. Those in C++ are a project of their own, built on the installed library."""

import runpy
import subprocess
from pathlib import Path

import pytest
from sklearn.datasets import load_iris

ROOT = Path(__file__).resolve().parents[2]
EXPECTED = {
    "compare_batch_sizes": (0.93, 1),
    "swap_import": (0.94, 1),
    "data_frame": (0.95, 1),
    "images": (0.95, 1),
    "own_objective": (0.89, 0.91),
}


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/python/*.py")), ids=lambda p: p.stem)
def test_python(path, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path))
    least, most = EXPECTED[path.stem]
    assert least <= float(capsys.readouterr().out.split()[-1]) <= most


def test_cpp(tmp_path):
    prefix, build, data = tmp_path / "prefix", tmp_path / "build", tmp_path / "iris.csv"
    run("cmake", "--install", ROOT / "build", "--prefix", prefix, "--component", "library")
    run(
        "cmake",
        "-S",
        ROOT / "examples/cpp",
        "-B",
        build,
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    run("cmake", "--build", build)

    _, _, error, _, a, _, b = run(build / "objective")
    assert float(error) < 0.01
    assert (float(a), float(b)) == pytest.approx((0.5, 1), abs=0.03)

    iris = load_iris(as_frame=True)
    iris.data.assign(species=iris.target_names[iris.target]).to_csv(data, index=False)
    assert float(run(build / "update_rule", data)[-1]) > 0.9
    assert run(build / "train_file", data, tmp_path / "model")[-1] == "setosa"
