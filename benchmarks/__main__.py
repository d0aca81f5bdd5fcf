"""python -m benchmarks [SUITE ...] prints a Markdown table for each suite, or the overview."""

import argparse
import importlib
import os
import pkgutil
import tempfile
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import HEADER, MissingData, arithmetic_peak, processor_name


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="*", default=["overview"], help=", ".join(["all", *names]))
    chosen = parser.parse_args().suite
    chosen = names if chosen == ["all"] else chosen
    if unknown := set(chosen) - set(names):
        parser.error(f"no suite {', '.join(unknown)}; there are {', '.join(names)}")

    print(f"{processor_name()}, {os.cpu_count()} cores, peak {arithmetic_peak():.0f} GFLOP/s")
    for name in chosen:
        suite = importlib.import_module(f"benchmarks.suites.{name}")
        header = getattr(suite, "HEADER", HEADER)
        print(f"\n## {name}\n\n{suite.__doc__}\n\n{header}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                for row in suite.run(Path(scratch)):
                    print(row, flush=True)
            except MissingData as missing:
                print(f"\nSkipped: {missing} is not here.")


main()
