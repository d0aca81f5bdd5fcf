"""Completion, by pressing Tab in real shells."""

import os
import re

import pexpect
import pytest

# A shell's options, and the commands that set it up. Ctrl-T then prints the line and clears it.
SHELLS = {
    "bash": (
        ["--norc"],
        "set -o emacs",
        """bind -x '"\\C-t": echo "<<$READLINE_LINE>>"; READLINE_LINE='""",
    ),
    "zsh": (
        ["--no-rcs"],
        "bindkey -e; autoload -U compinit; compinit -u -D",
        """show() { print -r "<<$BUFFER>>"; BUFFER=; }; zle -N show; bindkey '^T' show""",
    ),
}
# What is typed before Tab, and what the line then is.
LINES = [
    ("tr", "train "),
    ("help expl", "help explain "),
    ("detect inc", "detect incidents "),
    ("data get fa", "data get fashion-mnist "),
    ("train fash", "train fashion-mnist "),
    ("train peo", "train people.csv "),
    ("train two", "train two\\ words.csv "),
    ("train two\\ w", "train two\\ words.csv "),
    ("train pho", "train photos/"),
    ("train photos/c", "train photos/cat.png "),
    ("train people.csv --optim", "train people.csv --optimizer "),
    ("train people.csv --optimizer mu", "train people.csv --optimizer muon "),
    ("train people.csv --optimizer=mu", "train people.csv --optimizer=muon "),
    ("train people.csv --model=mlp --loss po", "train people.csv --model=mlp --loss poisson "),
    ("train people.csv --model ens", "train people.csv --model ensemble "),
    ("train people.csv --batch-size f", "train people.csv --batch-size full "),
    ("train photos --pretrained resnet5", "train photos --pretrained resnet50 "),
    ("train photos --json --test peo", "train photos --json --test people.csv "),
    ("train photos --test=peo", "train photos --test=people.csv "),
    ("train photos -o peo", "train photos -o people.csv "),
    ("train photos --epochs peo", "train photos --epochs peo"),
    ("train photos --json --jso", "train photos --json --jso"),
    ("study photos -o p", "study photos -o photos/"),
    ("study photos --vary optim", "study photos --vary optimizer="),
    ("study photos --vary optimizer=sgd,mu", "study photos --vary optimizer=sgd,muon "),
]


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes(schuss, name):
    (schuss.folder / "photos").mkdir()
    for file in ("people.csv", "two words.csv", "photos/cat.png"):
        (schuss.folder / file).touch()
    path = f"{schuss.program.parent}:{os.environ['PATH']}"
    environment = {"PATH": path, "HOME": str(schuss.folder), "TERM": "dumb"}
    options, *setup = SHELLS[name]
    with pexpect.spawn(
        name, options, cwd=schuss.folder, env=environment, encoding="utf-8", dimensions=(50, 200)
    ) as shell:
        shell.delaybeforesend = None
        for command in (*setup, f'eval "$(schuss completion {name})"'):
            shell.sendline(f"{command}; PS1=ready$((1 + 1))")
            shell.expect("ready2")
        found = []
        for typed, _ in LINES:
            shell.send(f"schuss {typed}\t\x14")
            shell.expect("<<schuss (.*)>>")
            found.append((typed, shell.match[1]))
    assert found == LINES


def candidates(schuss, *words):
    lines = schuss("completion", "candidates", input="\n".join(words) + "\n").stdout.splitlines()
    return {line.partition("\t")[0] for line in lines[1:]}


def test_every_option_in_the_help_is_offered(schuss):
    for command in re.findall(r"^## schuss (.*)", schuss("reference").stdout, re.MULTILINE):
        text = schuss(*command.split(), "--help").stdout
        options = set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", text, re.MULTILINE))
        assert candidates(schuss, *command.split(), "-") == options


def test_another_shell_is_refused(schuss):
    assert "bash or zsh" in schuss.error("completion", "fish", status=2)
