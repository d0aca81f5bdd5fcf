"""The `schuss` command, which is a program of its own inside the package."""

import os
import signal
import subprocess
import sys

from schuss._workbooks import UnreadableError, as_csv_files, needs_conversion

_PROGRAM = os.path.join(os.path.dirname(__file__), "bin", "schuss")
_OUTPUTS = ("-o", "--output", "--report", "--checkpoint")


def main() -> None:
    words = sys.argv[1:]
    inputs = {
        place: word.partition("=")[2] if word.startswith("--") else word
        for place, word in enumerate(words)
        if word.partition("=")[0] not in _OUTPUTS
        and (place == 0 or words[place - 1] not in _OUTPUTS)
    }
    inputs = {place: path for place, path in inputs.items() if needs_conversion(path)}
    if not inputs:
        for ignored in (
            signal.SIGPIPE,
            signal.SIGXFSZ,
        ):  # The program would inherit Python's choice.
            signal.signal(ignored, signal.SIG_DFL)
        os.execv(_PROGRAM, ["schuss", *words])
    try:
        sys.exit(_run_on_copies(words, inputs))
    except UnreadableError as error:
        sys.exit(f"schuss: {error}")


def _run_on_copies(words: list[str], inputs: dict[int, str]) -> int:
    with as_csv_files(list(inputs.values())) as copies:
        for (place, path), copy in zip(inputs.items(), copies, strict=True):
            words[place] = words[place].removesuffix(path) + copy
        with subprocess.Popen(["schuss", *words], executable=_PROGRAM) as program:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal sends it to both.
            signal.signal(signal.SIGTERM, lambda number, _: program.send_signal(number))
    return program.returncode if program.returncode >= 0 else 128 - program.returncode


if __name__ == "__main__":
    main()
