# make demo       set up, then compile, record, replay and report a sample
# make test       set up, then run the linters, mypy and the tests
# make test-full  the same, then the analyzer, the sanitizers, the clean installs and the other slow tests
# make benchmark  measure speed beside the peers, and the models' errors
# make format     format all sources

PYTHON ?= python3
JOBS ?= $(shell nproc)
BIN := .venv/bin

PYTHON_FOLDERS := analysis base foretrace llvm-pass replay samples studies tracer
NATIVE := $(shell find base benchmarks llvm-pass replay samples tests tracer \
                       -name '*.c' -o -name '*.cpp' -o -name '*.h')
CORE := $(filter base/% replay/% tracer/format/%,$(NATIVE))

# What takes long to make is kept by its content, outside the checkout, so that all clones share it.
KEPT := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/foretrace-checks
export FORETRACE_TEST_BUILDS := $(KEPT)/first use
export CMAKE_CXX_COMPILER_LAUNCHER ?= $(shell command -v ccache)
export CCACHE_BASEDIR := $(CURDIR)
# pip compiles no modules here. Python does, for the few that are used.
unexport PYTHONDONTWRITEBYTECODE
PIP := $(BIN)/pip install --quiet --no-compile

.venv/%: export FORETRACE_BUILD := build/native
.venv/%: export CCACHE_DEPEND := 1

.PHONY: demo build-ahead test test-full benchmark format lint analyze typecheck sanitize races

demo: install-demo
	$(BIN)/foretrace demo

test: install-test
	$(MAKE) lint typecheck
	$(BIN)/pytest --numprocesses=$(JOBS) --dist=loadfile -m 'not slow and not alone'
	$(BIN)/pytest -m 'alone and not slow'

test-full: install-test-full
	@scripts/install-newer-mpis.sh
	@scripts/install-other-llvms.sh
	$(MAKE) test analyze sanitize races
	$(BIN)/pytest --numprocesses=$(JOBS) --dist=loadfile -m 'slow and not alone'
	$(BIN)/pytest -m 'slow and alone'

benchmark: install-test-full
	$(BIN)/python -m benchmarks.recording
	$(BIN)/python -m benchmarks.speed $(if $(BOOKSIM),--booksim $(BOOKSIM)) \
	  $(if $(LOGGOPSIM),--loggopsim $(LOGGOPSIM))
	$(BIN)/python -m benchmarks.report
	$(BIN)/python -m benchmarks.refusals
	$(BIN)/python -m benchmarks.noise
	$(BIN)/python -m benchmarks.networks $(if $(BOOKSIM),--booksim $(BOOKSIM))
	$(BIN)/python -m benchmarks.lossy
	$(BIN)/python -m benchmarks.what_if
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.compute
	$(BIN)/python -m benchmarks.amm
	$(BIN)/python -m benchmarks.binaries
	$(BIN)/python -m benchmarks.compute_speed
	$(BIN)/python -m benchmarks.extrapolation
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.clusters

# The core compiles while pip fetches the packages that it needs.
install-%:
	@scripts/install-packages.sh $*
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Foretrace needs Python 3.11+; name one with PYTHON=")'
	@$(MAKE) --no-print-directory --jobs=3 $(if $(filter demo,$*),build-ahead .venv/installed,.venv/test-tools)

build-ahead:
	@$(PYTHON) scripts/build_ahead.py

.venv/started:
	@echo "Building Foretrace into .venv; the first time takes a few minutes."
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) 'setuptools>=70.1' 'nanobind>=2.4'
	@touch $@

.venv/package: setup.cfg setup.py CMakeLists.txt $(CORE) | .venv/started
	MAKEFLAGS= $(PIP) --no-build-isolation --no-deps --editable .
	@touch $@

.venv/requirements: setup.cfg | .venv/started
	$(BIN)/python -c 'import configparser as c; (p := c.ConfigParser()).read("setup.cfg"); \
	  print(p["options"]["install_requires"])' | $(PIP) --requirement /dev/stdin
	$(BIN)/python -c 'import pandas, pydantic.main'
	@touch $@

.venv/installed: | .venv/package .venv/requirements
	@touch $@

.venv/test-tools: setup.cfg | .venv/installed
	MAKEFLAGS= $(PIP) --no-build-isolation --editable '.[test]'
	@touch $@

format:
	$(BIN)/ruff format --quiet .
	$(BIN)/ruff check --quiet --fix-only .
	@clang-format-19 -i $(NATIVE)

lint:
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	@clang-format-19 --dry-run --Werror $(NATIVE)
	@$(BIN)/python scripts/tidy.py "$(KEPT)/tidy" '-clang-analyzer-*' $(filter-out %.h,$(NATIVE))

# clang-tidy with its static analyzer, which takes longer than all its other checks together.
analyze:
	@$(BIN)/python scripts/tidy.py "$(KEPT)/tidy" '' $(filter-out %.h,$(NATIVE))

# mypy cannot follow setup.cfg's mapping of folders, so it is shown the package as installed, with
# stubs that nanobind generates for the native modules.
typecheck:
	@rm -rf build/typing && mkdir -p build/typing
	@cp -r foretrace build/typing/
	@for folder in $(filter-out foretrace,$(PYTHON_FOLDERS)); do \
	  cp -r $$folder build/typing/foretrace/$$(echo $$folder | tr - _); done
	@for module in replay tracer/format; do $(BIN)/python -m nanobind.stubgen --quiet \
	  --module foretrace.$$(echo $$module | tr / .)._native \
	  --output-file build/typing/foretrace/$$module/_native.pyi; done
	cd build/typing && ../../$(BIN)/mypy --config-file ../../pyproject.toml \
	  --cache-dir "$(KEPT)/mypy" foretrace ../../benchmarks ../../scripts

# The replay's tests again, on a core built with AddressSanitizer and UBSan.
sanitize:
	FORETRACE_BUILD=build/sanitize/objects CMAKE_ARGS=-DFORETRACE_SANITIZE=address,undefined \
	  $(BIN)/python setup.py --quiet build --force --build-lib build/sanitize/site
	PYTHONPATH=build/sanitize/site ASAN_OPTIONS=detect_leaks=0 FORETRACE_TEST_SANITIZED=1 \
	  LD_PRELOAD="$$(c++ -print-file-name=libasan.so) $$(c++ -print-file-name=libstdc++.so)" \
	  $(BIN)/pytest --numprocesses=$(JOBS) --dist=loadfile --import-mode=append tests/replay \
	  -m ''

# The tests of work on several cores, on a core built with ThreadSanitizer. Its shadow memory does not
# fit the randomised addresses of newer kernels.
races:
	FORETRACE_BUILD=build/sanitize/races/objects CMAKE_ARGS=-DFORETRACE_SANITIZE=thread \
	  $(BIN)/python setup.py --quiet build --force --build-lib build/sanitize/races/site
	PYTHONPATH=build/sanitize/races/site FORETRACE_TEST_SANITIZED=1 \
	  TSAN_OPTIONS=halt_on_error=1:suppressions=$(CURDIR)/tests/races.txt \
	  setarch --addr-no-randomize env LD_PRELOAD="$$(c++ -print-file-name=libtsan.so)" \
	  $(BIN)/pytest --capture=sys --import-mode=append tests/replay/test_cores.py \
	  tests/replay/test_shards.py -k 'not process' -m 'not slow'
