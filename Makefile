# A thin front for the CMake presets. Each goal installs what it needs, and says so.

DATA ?= fashion-mnist
# Such as -DSCHUSS_MPI=OFF. The build folder remembers them.
CMAKE_OPTIONS ?=
# Benchmark suites to run, or all; by default the overview. Or fuzzers; by default all.
ONLY ?=
# CPU time for each fuzzer.
FUZZ_SECONDS ?= 300
# The Python packages of the tests and benchmarks take several gigabytes, so clones share them.
VENV ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/schuss/venv
PYTHON = $(VENV)/bin/python
# The versions of Python to build wheels for, oldest first, and where their toolchain is kept.
WHEELS ?= 3.10 3.11 3.12 3.13 3.14 3.15
MANYLINUX_ROOT ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/schuss/manylinux
WITH_PYTHON = cmake --preset release -DSCHUSS_PYTHON=ON -DPython_EXECUTABLE="$(PYTHON)" >/dev/null

# Paths relative to the checkout let ccache serve other clones, and the copies that pip builds in.
export CCACHE_BASEDIR ?= $(CURDIR)

.PHONY: all demo test bench fuzz packages docs lint clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@test -f build/build.ninja -a -z "$(CMAKE_OPTIONS)" || \
	  cmake --preset release -DSCHUSS_TESTS=OFF $(CMAKE_OPTIONS)
	@cmake --build --preset release --target schuss_cli

demo: all
	@scripts/install-packages demo
	build/schuss study "$(DATA)" --model cnn --optimizer sgd --lr 0.01 --epochs 3 \
	  --vary batch-size=1,64,128,256,full -o build/demo

test: all
	@scripts/install-packages test
	@scripts/python-environment "$(VENV)" test
	@$(WITH_PYTHON)
	@cmake --build --preset release
	ctest --preset release --parallel "$$(nproc)"
	"$(PYTHON)" -m pytest

bench: all
	@scripts/install-packages test bench
	@scripts/python-environment "$(VENV)" bench
	@$(WITH_PYTHON)
	@cmake --build --preset release --target schuss_probe schuss_python
	PYTHONPATH=build/python "$(PYTHON)" -m benchmarks --page docs/benchmarks.md $(ONLY)

fuzz:
	@scripts/install-packages build test fuzz
	@scripts/python-environment "$(VENV)" test
	@cmake --preset fuzz >/dev/null
	@cmake --build --preset fuzz
	"$(PYTHON)" -m fuzz $(FUZZ_SECONDS) $(ONLY)

packages: all
	@scripts/install-packages demo test packages
	@scripts/python-environment "$(VENV)" packages
	PYTHON="$(PYTHON)" MANYLINUX_ROOT="$(MANYLINUX_ROOT)" scripts/check-packages $(WHEELS)

docs:
	@scripts/install-packages docs
	@scripts/python-environment "$(VENV)" docs
	"$(PYTHON)" -m mkdocs build --strict
	@echo "The manual is at build/site/index.html"

lint:
	@scripts/install-packages build test lint
	@scripts/python-environment "$(VENV)" lint
	PYTHON="$(PYTHON)" scripts/lint

clean:
	rm -rf build build-*
