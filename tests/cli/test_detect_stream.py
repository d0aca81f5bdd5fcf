"""schuss detect score on logs that are damaged, or still being written."""

import json
import os
import queue
import random
import re
import shutil
import signal
import subprocess
import threading

import pytest

from benchmarks.flows import FIELDS, START, json_lines, office, probes, zeek_header, zeek_lines


@pytest.fixture
def model(schuss):
    text = zeek_header() + zeek_lines(office(1000))
    schuss("detect", "train", "-", "--benign-only", "-o", "model", input=text)
    return "model"


class Scoring:
    """A running `score`, whose alerts can be awaited."""

    def __init__(self, schuss, *arguments):
        self.process = schuss.start("detect", "score", *arguments, stdin=subprocess.PIPE)
        self.lines = queue.Queue()
        self.reader = threading.Thread(
            target=lambda: list(map(self.lines.put, self.process.stdout))
        )
        self.reader.start()

    def expect(self, flows):
        found = [json.loads(self.lines.get(timeout=60)) for _ in flows]
        assert [alert["id"] for alert in found] == [flow["uid"] for flow in flows]
        return found

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(60) == 130
        self.reader.join()
        assert self.lines.empty()
        return self.process.stderr.read()


@pytest.fixture
def scoring(schuss, model):
    started = []
    yield lambda *arguments: started.append(Scoring(schuss, model, *arguments)) or started[-1]
    for run in started:
        run.process.kill()


def csv_lines(flows):
    return zeek_lines(flows).replace("\t", ",")


SYNTAXES = {
    "zeek": (zeek_header(), zeek_lines),
    "json": ("", json_lines),
    "csv": (",".join(FIELDS) + "\n", csv_lines),
}


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_each_malformed_line_costs_only_itself(schuss, model, tmp_path, syntax):
    header, write = SYNTAXES[syntax]
    flows = probes(3000)
    lines = [line.encode() for line in (header + write(flows)).splitlines()]
    good = write(probes(1, name="bad")).encode().strip()
    faults = [good[:25], b"\xff\xfe\x00", good.replace(b"44", b"many"), b'"open', 5_000_000 * b"x"]
    faults += [good + good, write([flows[0] | {"ts": "soon"}]).encode().strip(), b'"a"b', b'shut"']
    places = sorted(random.Random(1).sample(range(8, 3000), len(faults) - 1))
    for place, fault in zip([6, *places], faults, strict=True):
        lines.insert(place, fault)
    (tmp_path / "log").write_bytes(b"\n".join(lines))

    done = schuss("detect", "score", model, "log")
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert [alert["id"] for alert in found] == [flow["uid"] for flow in flows]
    assert all(alert["id"].encode() in lines[alert["line"] - 1] for alert in found)
    assert [int(n) - 1 for n in re.findall(r"skipped log, line (\d+)", done.stderr)] == [6, *places]
    assert f"{len(faults)} malformed lines skipped" in done.stderr


def test_a_table_without_rows_has_no_alerts(schuss, model):
    done = schuss("detect", "score", model, "-", input=SYNTAXES["csv"][0])
    assert done.stderr.startswith("0 flows")


def test_any_text_stays_text(schuss, model):
    name = 'a"b\\c\n\x1b\u2028é'
    text = json_lines([probes(1)[0] | {"uid": name}])
    assert json.loads(schuss("detect", "score", model, "-", input=text).stdout)["id"] == name


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_an_alert_leaves_a_pipe_before_the_next_flow_comes(scoring, syntax):
    header, write = SYNTAXES[syntax]
    run = scoring("-")
    run.process.stdin.write(header)
    for flow in probes(3):
        for piece in (write([flow])[:30], write([flow])[30:]):
            run.process.stdin.write(piece)
            run.process.stdin.flush()
        run.expect([flow])
    assert "3 flows, 3 alerts" in run.stop()


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_rotation_loses_and_repeats_nothing(scoring, tmp_path, syntax):
    header, write = SYNTAXES[syntax]
    log = tmp_path / "conn.log"
    a, b, c, d, e, f = (probes(n, name=f"{n}x") for n in (50, 5, 7, 9, 11, 400))
    log.write_text(header + write(a))
    run = scoring(log, "--follow")
    run.expect(a)

    # Renamed, and its writer adds to it both before and after the new file has flows.
    with open(log, "a", buffering=1) as old:
        log.rename(tmp_path / "conn.log.1")
        old.write(write(b))
        log.write_text(header + write(c))
        run.expect(b + c)
        old.write(write(d))
        run.expect(d)

    # Copied and emptied in the middle of a line, and longer than before when it is next read.
    run.process.send_signal(signal.SIGSTOP)
    os.waitpid(run.process.pid, os.WUNTRACED)
    with open(log, "a") as file:
        file.write(write(e)[:-20])
    shutil.copy(log, tmp_path / "conn.log.2")
    log.write_text(write(e)[-20:] + write(f))
    run.process.send_signal(signal.SIGCONT)
    run.expect(e + f)
    assert "482 flows, 482 alerts, 0 malformed" in run.stop()


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_bookmark_makes_several_runs_one(schuss, model, scoring, tmp_path, syntax):
    header, write = SYNTAXES[syntax]
    log, flows = tmp_path / "conn.log", probes(400)
    text = header + write(flows[:50]) + "junk\n" + write(flows[50:200])
    (tmp_path / "whole").write_text(text)
    expected = [
        json.loads(line) for line in schuss("detect", "score", model, "whole").stdout.splitlines()
    ]

    def follow(new_flows):
        run = scoring(log, "--follow", "--bookmark", "place")
        return run.expect(new_flows), run.stop()

    # Stopped in the middle of a line. Lines and hosts' counts go on as if it had not been.
    log.write_text(text[: text.index("P100")])
    before, _ = follow(flows[:100])
    log.write_text(text)
    after, notices = follow(flows[100:200])
    assert before + after == expected
    assert notices.startswith("100 flows, 100 alerts, 0 malformed")

    # Rotated while nothing ran, and then rotated out of reach.
    log.rename(tmp_path / "conn.log.1").write_text(text + write(flows[200:250]))
    log.write_text(header + write(flows[250:300]))
    assert "conn.log.1" in follow(flows[200:300])[1]
    log.write_text(header + write(flows[300:]))
    assert "is gone" in follow(flows[300:])[1]


def test_a_bookmark_replaces_no_other_file(schuss, model, tmp_path):
    (tmp_path / "log").write_text(json_lines(probes(1)))
    for other in ("log", model):
        message = schuss.error("detect", "score", model, "log", "--follow", "--bookmark", other)
        assert "is not a bookmark" in message
    schuss("detect", "score", model, "log", "--bookmark", "place", status=2)


def test_repeats_are_grouped_by_host_and_window(schuss, model):
    other = probes(1, START + 1, "other")[0] | {"id.orig_h": "10.0.0.98"}
    flows = probes(250)
    text = json_lines([*flows[:101], other, *flows[101:]])
    done = schuss("detect", "score", model, "-", "--group", 2, input=text)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line.get("id", line.get("repeats")) for line in lines] == [
        "P0",
        "other0",
        199,
        "P200",
        49,
    ]
    assert (lines[2]["time"], lines[2]["last_time"]) == (START, START + 1.99)
    assert "251 alerts (248 grouped)" in done.stderr
    each = schuss("detect", "score", model, "-", input=text).stdout.splitlines()
    scores = {alert["id"]: alert["score"] for alert in map(json.loads, each)}
    for line, numbers in ((lines[2], range(200)), (lines[4], range(200, 250))):
        assert line["score"] == max(scores[f"P{i}"] for i in numbers)
