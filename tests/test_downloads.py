"""cmake/fetch.cmake, on a made-up library and mirrors on the loopback device."""

import functools
import hashlib
import http.server
import shutil
import subprocess
import tarfile
import threading
from pathlib import Path

import pytest

CMAKE = Path(__file__).resolve().parent.parent / "cmake"
ARCHIVE = "mirror/pool/main/t/toy.tar"


@pytest.fixture
def address(tmp_path, monkeypatch):
    """Of a server of the test's folder."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def configure(tmp_path, address):
    """Configures a program that exits with what a fetched library returns."""
    source = tmp_path / "toy-2"
    source.mkdir()
    (source / "toy.h").write_text("int toy(void);\n")
    (source / "toy.c").write_text("int toy(void) { return 7; }\n")
    (source / "CMakeLists.txt").write_text("message(FATAL_ERROR unused)\n")
    (tmp_path / ARCHIVE).parent.mkdir(parents=True)
    with tarfile.open(tmp_path / ARCHIVE, "w") as archive:
        archive.add(source, source.name)
    digest = hashlib.sha256((tmp_path / ARCHIVE).read_bytes()).hexdigest()
    (tmp_path / "main.c").write_text("#include <toy.h>\nint main(void) { return toy(); }\n")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        include({CMAKE}/fetch.cmake)
        fetch_target(Toy::toy t/toy.tar {digest} . toy.c)
        add_executable(user main.c)
        target_link_libraries(user Toy::toy)""")

    def run(*mirrors):
        urls = ";".join(f"{address}/{mirror}" for mirror in mirrors)
        command = ["cmake", "-B", "build", "-G", "Ninja", f"-DSCHUSS_MIRRORS={urls}"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_a_library_is_fetched_once_from_the_first_mirror_that_has_it(configure, tmp_path):
    assert configure("empty", "mirror").returncode == 0
    shutil.rmtree(tmp_path / "mirror")
    assert configure("empty", "mirror").returncode == 0
    subprocess.run(["cmake", "--build", tmp_path / "build"], check=True, capture_output=True)
    assert subprocess.run(tmp_path / "build" / "user").returncode == 7


def test_downloads_can_be_forbidden(configure):
    assert "The system lacks toy, and SCHUSS_MIRRORS is empty" in configure().stderr


def test_an_archive_with_another_checksum_is_not_unpacked(configure, tmp_path):
    with (tmp_path / ARCHIVE).open("ab") as archive:
        archive.write(bytes(512))
    done = configure("mirror")
    assert done.returncode != 0 and "does not match" in done.stdout + done.stderr
    assert list((tmp_path / "build").rglob("toy.h")) == []
