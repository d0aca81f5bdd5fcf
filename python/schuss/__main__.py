"""The `schuss` command, which is a program of its own inside the package."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "bin", "schuss")
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # The program would inherit Python's choice.
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(program, ["schuss", *sys.argv[1:]])


if __name__ == "__main__":
    main()
