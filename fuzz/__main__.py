"""python -m fuzz SECONDS [TARGET...] runs each target, and fails if any has a finding."""

import subprocess
import sys

from fuzz.seeds import BUILD, TARGETS


def finds_nothing(target: str, seconds: str) -> bool:
    corpus = BUILD / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[target]()):
        (corpus / f"seed-{number}").write_bytes(seed)
    command = [
        f"{BUILD}/schuss_fuzz",
        f"--target={target}",
        f"--seconds={seconds}",
        f"-artifact_prefix={BUILD}/{target}-",
        "-entropic_scale_per_exec_time=1",
        "-malloc_limit_mb=512",
        "-print_final_stats=1",
        "-verbosity=0",
        str(corpus),
    ]
    print(f"fuzzing {target} for {seconds} seconds", flush=True)
    return subprocess.run(command).returncode == 0


failed = [target for target in sys.argv[2:] or TARGETS if not finds_nothing(target, sys.argv[1])]
sys.exit(f"findings in {', '.join(failed)}" if failed else 0)
