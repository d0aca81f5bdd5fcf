"""Runs benchmark suites, and prints each one's method, table and machine as Markdown.

A suite is a module of benchmarks.suites. Its docstring is its method, and `run(scratch)` yields
its table's rows. It may have a HEADER for other columns, and PACKAGES whose versions matter.
"""

import argparse
import importlib
import os
import pkgutil
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import CASES, FORCED_INSTRUCTION_SET, HEADER, MissingData, machine
from benchmarks.page import write_section

# Variables of the environment that change what a suite measures.
SETTINGS = ("SCHUSS_INSTRUCTION_SET", "SEED", "PEER_SHARE", "TEXT_EPOCHS")


def lines_of(name: str) -> Iterator[str]:
    suite = importlib.import_module(f"benchmarks.suites.{name}")
    yield f"{str(suite.__doc__).strip()}\n"
    yield getattr(suite, "HEADER", HEADER)
    with tempfile.TemporaryDirectory() as scratch:
        yield from map(str, suite.run(Path(scratch)))
    settings = "".join(f"{key}={os.environ[key]} " for key in SETTINGS if os.environ.get(key))
    packages = ", ".join(f"{one} {version(one)}" for one in getattr(suite, "PACKAGES", ()))
    yield f"\n*`{settings}make bench ONLY={name}` on {machine()}{packages and '; '}{packages}.*"


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="*", default=["overview"], help=", ".join(["all", *names]))
    parser.add_argument("--page", type=Path, help="also rewrite each suite's section of this file")
    arguments = parser.parse_args()
    chosen = names if arguments.suite == ["all"] else arguments.suite
    if unknown := set(chosen) - set(names):
        parser.error(f"no suite {', '.join(unknown)}; there are {', '.join(names)}")
    if arguments.page and not arguments.page.is_file():
        parser.error(f"{arguments.page} is not a file")

    for name in chosen:
        section = f"{name} {FORCED_INSTRUCTION_SET}".strip()
        print(f"\n## {section}\n")
        lines = []
        try:
            for line in lines_of(name):
                print(line, flush=True)
                lines.append(line)
        except MissingData as missing:
            print(f"\nSkipped: {missing} is not here.")
            continue
        if arguments.page and CASES:
            print(f"\nCASES leaves rows out, so {arguments.page} is not changed.")
        elif arguments.page:
            write_section(arguments.page, section, "\n".join(lines))


main()
