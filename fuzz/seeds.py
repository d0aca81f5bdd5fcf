"""The inputs that each target starts from, in the form that case.h describes."""

import gzip
import io
import json
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.flows import FIELDS, eve_event, json_lines, office, probes, zeek_log

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-fuzz"
STORED = ROOT / "tests" / "stored" / "1"

Seeds = Iterator[bytes]
Part = str | bytes

PIXELS = (np.arange(4 * 5 * 5 * 3) ** 2 % 251).astype("u1").reshape(4, 5, 5, 3)
CLASSES = np.array([0, 1, 1, 0])
SPARSE = "1 1:0.5 3:-2e-1 12:7\n-1 2:1 3:4 # a note\n+1 qid:3 1:1.25\n-1 7:1 5:2\n"
SENTENCES = "The DT B-NP\ncat NN I-NP\nran VB B-VP\n\nÉva NN B-NP\nsat-2 VB O\n\n" * 3
LINES = "__label__a __label__b Éva ran :)\n\nไทย cat __label__b\n__label__c the cat sat\n" * 3
TEMPLATE = (
    "# Words\nU0:%x[-1,0]/%x[0,1]\nU1:%lower[0,0]%shape[1,0]\nU2:%suffix2[0,0]\nB\nB1:%x[0,1]"
)
TABLE = "size,colour,day,note,late\n" + "".join(
    f'{i * i % 17 / 4 or ""},{"rgb"[i % 3]},2020-0{i % 9 + 1}-1{i % 7},"w{i} b{i % 3}, c",{i % 2}\n'
    for i in range(12)
)
NETWORKS = [
    "hit: S + I -> 2 I; b*S*I\nI -> R; a*I\nS = 9; I = 3; R = 0\na = 1; b = 0.2\n",
    "model m\nspecies S, I; const a; var b\ncompartment c = 2\n$Pool -> S; a*Pool/(1 + I^2)\n"
    "2 S -> I; piecewise(b, S > 3 && !(I == 2), max(a, exp(-S)))  // a note\n/* more */ I -> ; b\n"
    "total := S + log(2, I + 1)\nat S > 3: S = 0, b = 2\nat 0.5 after time >= 1: I = floor(pi)\n"
    "Pool = 4; a = 2*b; b = root(3, 8)\nend\n",
]
LAYERS = [
    "conv(4,3) batchnorm relu maxpool(2) residual(conv(4,3,pad=1) tanh) dense(3)",
    "conv(2,5,pad=2) maxpool(2) relu conv(8,3,2,1) dropout2d(0.2) avgpool(3,1,1) dense(3)",
    "conv(channels=3, size=1) LeakyReLU(0.1) max_pool(3,stride=2,pad=1) globalavgpool",
    "mirror whiten(6,2,pad=1) maxpool(2) relu conv(4,3) batchnorm gelu dense(3)",
    "residual(conv(4,3,stride=2,pad=1) relu, shortcut=conv(4,1,stride=2)) dense(3)",
    "flatten dense(9) batchnorm gelu dropout residual(dense(9) silu) elu sigmoid dense(3)",
    "layernorm conv(3,3) layernorm relu globalavgpool layernorm dense(5) layernorm dense(3)",
]


def case(options: str, *parts: Part) -> bytes:
    encoded = [part.encode() if isinstance(part, str) else part for part in parts]
    return options.encode() + b"\n" + b"\n~~\n".join(encoded)


def saved(save: Callable[..., None], *arrays: Any, **named: Any) -> bytes:
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def written(data: Part, *command: str) -> bytes:
    """The file that a command writes, given the name that ends it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data").write_bytes(case("", data)[1:])
        arguments: list[Path | str] = [BUILD / "schuss", *command, "out", "data"]
        done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return Path(folder, "out").read_bytes()


def unpacked(file: bytes, *without: str) -> list[Part]:
    """A safetensors file as the parts that models.cpp puts together."""
    start = 8 + int.from_bytes(file[:8], "little")
    header = json.loads(file[8:start])
    metadata = header.pop("__metadata__").items()
    parts: list[Part] = [f"{key}={value}" for key, value in metadata if key not in without]
    for name, tensor in header.items():
        line = " ".join(map(str, [name, tensor["dtype"], *tensor["shape"]]))
        parts.append(
            f"{line}\n".encode() + file[start:][slice(*tensor["data_offsets"])].rstrip(b"\0")
        )
    return parts


def descriptions(parts: list[Part]) -> Iterator[Part]:
    """A model's parts without its weights, and with its vocabulary as metadata."""
    for part in parts:
        if isinstance(part, str):
            yield part
        elif part.startswith(b"vocabulary "):
            yield b"vocabulary=" + part.partition(b"\n")[2] + b"\0"


def idx() -> Seeds:
    def file(code: int, array: Any) -> bytes:
        return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + bytes(
            array.data
        )

    for code, kind in {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}.items():
        for array in PIXELS[:, :2, :2], PIXELS[:, 0, :, 0], PIXELS[:, :3, :3, 0]:
            yield case("", file(code, array.astype(kind)), file(code, CLASSES.astype(kind)))
    yield case("pieces=1", file(8, PIXELS), file(8, CLASSES.astype("u1")))
    yield case("", gzip.compress(file(8, PIXELS), mtime=0), "a\nb\nb\na\n")


def numpy() -> Seeds:
    rows = PIXELS[:, 0, :, 0]
    labels = [
        CLASSES,
        CLASSES / 3,
        np.eye(3)[CLASSES],
        np.array(list("aéab")),
        CLASSES.astype("S2"),
    ]
    for x, y in zip(
        [PIXELS, rows.astype(">f2"), rows > 9, rows / 7, PIXELS.T.copy().T], labels, strict=True
    ):
        yield case("", saved(np.save, x), saved(np.save, y))
        yield case("", saved(np.savez, x=x, y=y))
    yield case("channels=first&pieces=1", saved(np.savez_compressed, images=PIXELS, labels=CLASSES))
    yield case("", saved(np.savez, x_train=rows, y_train=CLASSES, x_test=rows, y_test=CLASSES))
    sparse = {"data": [1.5, 2, 3], "indices": [0, 2, 1], "indptr": [0, 1, 2, 2, 3], "shape": [4, 3]}
    yield case("", saved(np.savez, format=b"csr", **sparse), saved(np.save, CLASSES))


def libsvm() -> Seeds:
    for options in "", "scale=standard", "encoding=latin1", "copies=9999&pieces=1":
        yield case(options, SPARSE, "0 0:1 40:2\r\n")
    yield case("format=libsvm&class-weights=balanced", "3 1:1\n4 2:.5\n4\n")
    yield case("", 'A title\n\n1,1:.5,2:3,"4:1"\n0;2:1;;\n' + "1 qid:1 1:2\n" * 2)
    yield case("", (STORED / "sparse.svm").read_bytes())


def table() -> Seeds:
    for options in (
        "",
        "text=note&id=day&label=colour",
        "weight=5&label=colour&categorical=1&missing=r",
    ):
        yield case(options, TABLE, "note,size,colour,day,late\nx,NA,k,2021-03-04 10:00,1\n")
    yield case("copies=9999&pieces=1", TABLE, '1,r,2020-01-01,"a\n""b""",0\r\n')
    yield case("label=size&scale=none&ignore=2,3,4", TABLE)
    yield case(
        "date-order=day-first", "\ufeffA title\n\na;b;c\n1,5;01/02/2024;$1.200,5\n2;3/4/24;7%\n"
    )
    yield case("header=no&separator=space", " 1  2.5 x\n3 -4e2 y\n5 ? x\n")
    for options in "", "copies=999&pieces=1":
        yield case(options, LINES, "the cat :)\n\n__label__d ไทย\n")
    yield case("label=note&label-separator=space", TABLE)
    yield case("encoding=utf-16", "a\tb\n1\t2\n3\t4\n5\t9\n".encode("utf-16"))
    yield case("", (STORED / "table.csv").read_bytes()[:2500].rpartition(b"\n")[0])


def conll() -> Seeds:
    yield case("", SENTENCES)
    yield case("", "a B-P\nb O\n. O\n" * 70)
    yield case("format=conll&min-count=1", SENTENCES, "A DT\ncow NN\n", TEMPLATE)
    yield case(
        "",
        "Mr. B-P\nO'Neil I-P\ndoes O\nn't O\n-LRB- O\n'' O\n:) O\n北京 B-L\n\n" * 3,
        'Mr. Wu doesn\u2019t "see" (北京) www.a.b/c, a@b.c 👍🏽\n\nNo.\n',
    )
    yield case("copies=9999&pieces=1", "-DOCSTART- -X- O\n\n" + SENTENCES, "a DT O\r\n\r\n")
    yield case(
        "format=conll&label=3&ignore=1",
        "# text = a\n1\tNew York\tS-LOC\t_\n2-3\tb\t_\t_\n2\tis\tO\t_\n\n" * 3,
    )


def png() -> Seeds:
    exif = b"eXIfMM\0*" + struct.pack(">IHHHIH2x", 8, 1, 0x112, 3, 1, 6)
    for bits, colour, size in (8, 0, 1), (8, 2, 3), (8, 6, 4), (16, 4, 4), (8, 3, 1):
        header = b"IHDR" + struct.pack(">IIBB3x", 17, 5, bits, colour)
        rows = b"".join(bytes([y]) + PIXELS.tobytes()[y:][: 17 * size] for y in range(5))
        palette = [b"PLTE" + bytes(range(12)), b"tRNS\x40"] * (colour == 3)
        yield case("width=4&height=3", header, exif, *palette, b"ROWS" + rows, "IEND")
        yield case("", header, *palette, b"IDAT" + zlib.compress(rows), "IEND")


def logs() -> Iterator[tuple[str, str]]:
    records = [flow | {"label": "benign"} for flow in office(12)]
    labelled = records + [flow | {"label": "scan"} for flow in probes(2)]
    yield "group=5", zeek_log(labelled, [*FIELDS, "label"])
    yield "skip-malformed=true", json_lines(records) + '{"ts":"2024-01-01T00:00:00Z","a":[{}]}\n'
    yield "benign-only=true", json_lines(eve_event(flow, i) for i, flow in enumerate(office(10)))
    lines = [
        f'10:0{i % 9},10.0.0.{i % 3},"::{i % 2}",{i * i},{"ab"[i % 2]},ok\n' for i in range(12)
    ]
    yield "label=verdict&benign=ok", "seen,src,dst,bytes,proto,verdict\n" + "".join(lines)
    yield "", "".join(f"{i},tcp,http,SF,{'0,' * 37}normal,2\n" for i in range(10))
    ends = ("10.0.0.1 10.0.0.2 40000 443", "10.0.0.2 10.0.0.1 443 40000", "::1 ::2 5000 6000")
    times = (f"{1_700_000_000 + 60 * i} 1700009999" for i in range(12))
    lines = [f"2 1 eni-0a {ends[i % 3]} 6 {i} 99 {x} ACCEPT OK\n" for i, x in enumerate(times)]
    yield "benign-only=true", "".join(lines) + "2 1 eni-0a - - - - - - - 1 2 - NODATA\n"
    header = "first,srcaddr,dstaddr,srcport,dstport,dPkts,dOctets,tcp_flags\n"
    lines = [f"{900 * i},{ends[i % 3].replace(' ', ',')},{i},99,2\n" for i in range(12)]
    yield "benign-only=true", header + "".join(lines)
    lines = [f"01/0{2 + i // 6}/2024 10:0{i % 6},10.0.0.1,10.0.0.2,{i}\n" for i in range(12)]
    yield "benign-only=true", "time,src,dst,bytes\n" + "".join(lines)


def allow() -> Seeds:
    yield case("", "10.0.0.7 # ours\nfrom 10.0.5.0/24, fd00:5::/64 to backup.example\n")
    yield case("", 'to 192.0.2.53 port 53,8000-8100 kind scan,"web attack"\n')


def flows() -> Seeds:
    for options, log in logs():
        yield case(options, log)
        yield case(f"{options}&benign-only=true&no-host-counts=true", log)


def detector() -> Seeds:
    for options, log in logs():
        pairs = options.replace("=true", "").split("&")
        reading = [f"--{pair}" for pair in pairs if pair.startswith(("label", "benign"))]
        parts = unpacked(written(log, "detect", "train", "--skip-malformed", *reading, "-o"))
        yield case(options, log, *parts)
        yield case(f"{options}&update=1", log, *parts)


def layers() -> Seeds:
    for spec in LAYERS:
        yield case("channels=3&height=8&width=7&rows=2&batch=3", spec)
    yield case("channels=20&rows=9&batch=8", LAYERS[-1])


def runs() -> Iterator[tuple[Part, list[str]]]:
    images = saved(np.savez, x=PIXELS, y=CLASSES)
    yield images, ["--model", "conv(2,3) batchnorm relu maxpool(2) dense(2)", "--validation", "0.2"]
    yield images, ["--model", "kmeans", "--clusters", "2"]
    yield TABLE, ["--model", "dense(2) gelu dense(2)", "--optimizer", "adam"]
    yield TABLE, ["--model", "logistic", "--optimizer", "asgd", "--sampling", "importance"]
    yield TABLE, ["--model", "ensemble(1,2,2)"]
    yield SPARSE, ["--model", "lasso"]
    yield SPARSE, ["--model", "svm", "--optimizer", "sgd-qn"]
    yield SPARSE, ["--model", "logistic", "--optimizer", "second-order"]
    yield SPARSE, ["--model", "huber", "--optimizer", "adagrad"]
    yield SENTENCES, ["--model", "crf"]


def model() -> Seeds:
    for data, options in runs():
        file = written(data, "train", *options, "--epochs", "1", "-o")
        yield case("", data, *unpacked(file))
        yield case("refit=1", data, *descriptions(unpacked(file)))
    yield case("raw=1", data, file.replace(b"schuss.checksum", b"unused.checksum"))
    rows = (STORED / "table.csv").read_bytes()[:200].rpartition(b"\n")[0]
    yield case("", rows, *unpacked((STORED / "mlp.safetensors").read_bytes()))
    yield case(
        "", TABLE, *unpacked(written(TABLE, "train", "--text", "note", "--model", "svm", "-o"))
    )


def checkpoint() -> Seeds:
    for data, options in runs():
        file = written(data, "train", *options, "--schedule=constant", "--epochs=1", "--checkpoint")
        unfinished = file.replace(rb"\"epochs\":\"1", rb"\"epochs\":\"2")
        yield case("", data, *unpacked(unfinished, "schuss.data"))
        yield case("", data, *unpacked(unfinished, "schuss.preprocessing", "schuss.vocabulary"))


NOISY_NETWORK = """ill: S + I -> 2 I; b*(1 + a*sin(time))*S*I
I -> ; g*I
at time > 1: b = 0.1
I ~ poisson(3); S = 30 - I; a = 0.2; b = 0.05; g = 1; p = 0.5
y ~ binomial(firings(ill), p); z ~ negbinomial(I, 4); R0 := 30*b/g"""


def reactions() -> Seeds:
    return (case("", network) for network in (*NETWORKS, NOISY_NETWORK, NOISY_NETWORK + " "))


def observations() -> Seeds:
    yield case("", "time,S,I,R\n0,9,3,0\n0.5,7,4,1\n1,6,3,3\n", NETWORKS[0])
    yield case("start-time=2024-01-01", "date,y,z\n2024-01-02,2,3\n2024-01-03,,1\n", NOISY_NETWORK)
    yield case("trajectory=dish", "dish;t;I\na;0;3\na;1,5;NA\nb;0;2\nb;2;1\na;3;0\n", NETWORKS[0])
    yield case(
        "ignore=x", "run,time,A,x\n1,0,2,\n1,1,6,\n", " -> 2 A; k\nA -> ; m*A/(1 + A)\nk=1; m=2"
    )


TARGETS = {
    seeds.__name__: seeds
    for seeds in (
        idx,
        libsvm,
        table,
        numpy,
        conll,
        flows,
        reactions,
        layers,
        model,
        checkpoint,
        detector,
        allow,
        png,
        observations,
    )
}
