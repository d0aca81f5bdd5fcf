"""cmake/need.cmake, on a made-up library and mirrors that are folders."""

import hashlib
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

CMAKE = Path(__file__).resolve().parent.parent / "cmake"


class Project:
    """Needs toy.h, which `system` may have, and which `mirror` has at version 2."""

    def __init__(self, folder):
        self.folder = folder
        self.mirror = folder / "mirror"
        self.system = folder / "system"
        (folder / "toy.h").write_text("#define TOY 2\n")
        self.archive = self.mirror / "pool" / "main" / "toy.tar"
        self.archive.parent.mkdir(parents=True)
        with tarfile.open(self.archive, "w") as archive:
            archive.add(folder / "toy.h", "toy-2/toy.h")
        self.sum = hashlib.sha256(self.archive.read_bytes()).hexdigest()

    def install_in_system(self, version):
        (self.system / "include").mkdir(parents=True)
        (self.system / "include" / "toy.h").write_text(f"#define TOY {version}\n")

    def configure(self, *options, status=0, build='cp toy.h "$PREFIX/include"', more=""):
        (self.folder / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(toy NONE)
            include({CMAKE}/need.cmake)
            need(libtoy-dev toy.h TOO_OLD "TOY 1" SOURCE toy.tar SHA256 {self.sum}
                 SHELL [[{build}]])
            {more}
            stop_if_packages_lack()
            find_path(TOY toy.h REQUIRED)
            message(STATUS "using ${{TOY}}")""")
        command = ["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={self.system}"]
        command += [f"-DSCHUSS_MIRRORS={self.mirror.as_uri()}", *options]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    def copy_in_use(self, *options):
        line = self.configure(*options).split("using ")[1].splitlines()[0]
        return Path(line).parent.name


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_a_missing_library_is_downloaded_once_from_the_first_mirror_that_has_it(project):
    mirrors = f"-DSCHUSS_MIRRORS={project.system.as_uri()};{project.mirror.as_uri()}"
    assert project.copy_in_use(mirrors) == "downloads"
    shutil.rmtree(project.mirror)
    assert project.copy_in_use() == "downloads"


def test_the_system_comes_first_until_the_user_asks_for_a_download(project):
    project.install_in_system(version=3)
    assert project.copy_in_use() == "system"
    assert project.copy_in_use("-DSCHUSS_DOWNLOAD=libtoy-dev") == "downloads"
    message = project.configure("-DSCHUSS_DOWNLOAD=toy", status=1)
    assert "names toy, but may name only these: libtoy-dev" in message


def test_a_library_that_is_too_old_is_downloaded(project):
    project.install_in_system(version=1)
    assert project.copy_in_use() == "downloads"


def test_one_message_names_all_that_must_be_installed(project):
    message = project.configure("-DSCHUSS_MIRRORS=", status=1, more="need(libyoyo-dev yoyo.h)")
    assert "sudo apt-get install libtoy-dev libyoyo-dev\n" in message
    assert "SCHUSS_MIRRORS is empty" in message
    assert "libyoyo-dev: there is no yoyo.h" in message


def test_an_archive_with_another_checksum_is_not_unpacked(project):
    with project.archive.open("ab") as archive:
        archive.write(bytes(512))
    assert "toy.tar: its SHA-256 is not the pinned one" in project.configure(status=1)
    assert list((project.folder / "build").rglob("toy.h")) == []


def test_a_build_that_fails_half_way_is_never_used(project):
    failing = 'cp toy.h "$PREFIX/include" && echo no compiler && false'
    for _ in range(2):
        log = project.configure(status=1, build=failing).split("did not build, as ")[1].split()[0]
        assert Path(log).read_text() == "no compiler\n"
    assert project.copy_in_use() == "downloads"
