"""`data get`, from a server of the test's own on loopback."""

import functools
import gzip
import http.server
import threading
from pathlib import Path

import pytest

from benchmarks.images import FASHION_MNIST

LABELS = "train-labels-idx1-ubyte.gz"


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.requests.append(self.path)


@pytest.fixture
def mirror(tmp_path, schuss):
    folder = tmp_path / "mirror"
    folder.mkdir()
    for file in FASHION_MNIST.iterdir():
        (folder / file.name).symlink_to(file)
    schuss.environment["no_proxy"] = "127.0.0.1"
    handler = functools.partial(Handler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        server.folder, server.requests = folder, []
        server.get = ("data", "get", "fashion-mnist")
        server.get += ("--mirror", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_it_fetches_only_what_is_missing_or_damaged(schuss, mirror):
    folder = Path(schuss(*mirror.get).stdout.strip())
    assert folder == schuss.folder / "cache" / "schuss" / "fashion-mnist"
    assert len(mirror.requests) == 4
    (folder / LABELS).write_text("damaged")
    schuss(*mirror.get)
    assert mirror.requests[4:] == [f"/{LABELS}"]
    assert (folder / LABELS).read_bytes() == (FASHION_MNIST / LABELS).read_bytes()


def test_a_wrong_file_is_not_kept(schuss, mirror):
    (mirror.folder / LABELS).unlink()
    assert "404" in schuss.error(*mirror.get)
    (mirror.folder / LABELS).write_bytes(gzip.compress(b"something else"))
    assert "checksum" in schuss.error(*mirror.get)
    kept = schuss.folder / "cache" / "schuss" / "fashion-mnist"
    assert [file.name for file in kept.iterdir()] == ["train-images-idx3-ubyte.gz"]


def test_training_says_how_to_fetch_and_does_not(schuss):
    assert "schuss data get mnist" in schuss.error("train", "mnist")
