"""Fixtures for the tests that use schuss as its users do."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from benchmarks.images import write_idx

ROOT = Path(__file__).resolve().parent.parent
# The peers' idle threads spin, which slows tests a hundredfold on a busy machine.
os.environ["OMP_NUM_THREADS"] = "1"
# A shell starts a background job with Ctrl-C ignored, and some tests end their work by it.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Schuss:
    """Runs the program in a test's own folder, and checks its exit status."""

    program = Path(os.environ.get("SCHUSS", ROOT / "build" / "schuss"))

    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        self.environment |= {"HF_HOME": "", "HF_HUB_CACHE": "", "HUGGINGFACE_HUB_CACHE": ""}

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        command = [self.program, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **options)

    def __call__(self, *arguments, status=0, input=None, file_limit=None, **options):
        """Past `file_limit` bytes a write fails, as it does on a full disk."""
        if file_limit:
            limits = resource.RLIMIT_FSIZE, (file_limit, file_limit)
            options["preexec_fn"] = lambda: resource.setrlimit(*limits)
        process = self.start(*arguments, stdin=subprocess.PIPE, **options)
        try:
            stdout, stderr = process.communicate(input, timeout=300)
        finally:
            process.kill()
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def error(self, *arguments, status=1, **options):
        """The message of a command that must fail."""
        return self(*arguments, status=status, **options).stderr.splitlines()[-1]


@pytest.fixture
def schuss(tmp_path):
    return Schuss(tmp_path)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the data in ../shared")
    return folder


@pytest.fixture
def blobs(tmp_path):
    """An IDX folder of 12x12 images in three easy classes, each a bright patch in its own place."""
    random = np.random.default_rng(0)
    for part, rows in (("train", 300), ("t10k", 60)):
        labels = np.arange(rows) % 3
        images = random.integers(0, 120, (rows, 12, 12), dtype=np.uint8)
        for image, label in zip(images, labels, strict=True):
            image[4 * label : 4 * label + 4, 2:8] += 100
        write_idx(tmp_path / "blobs", images, labels, part)
    return tmp_path / "blobs"


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, help="how many seeds each property test tries")
    parser.addoption("--first-seed", type=int, default=0, help="the first of those seeds")


def pytest_generate_tests(metafunc):
    """A test in tests/properties that takes `seed` runs for each of its module's SEEDS."""
    if metafunc.definition.path.parent.name == "properties" and "seed" in metafunc.fixturenames:
        first = metafunc.config.getoption("first_seed")
        count = metafunc.config.getoption("seeds") or metafunc.module.SEEDS
        metafunc.parametrize("seed", range(first, first + count))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped in CI: {report.longrepr}"
    return report
