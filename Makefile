PYTHON ?= python3
BIN := .venv/bin
# One thread for each test process: the tests run side by side.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PANDAS3_TESTS ?= tests/test_cohort.py tests/readers tests/analysis tests/released tests/study/test_library.py

.PHONY: demo test test-pandas3 lint install image-check deploy-check

demo: .venv/.installed
	$(BIN)/hypertaxa demo

install: .venv/.installed

test: .venv/.installed-dev
	$(ONE_THREAD) $(BIN)/pytest -n 2 --dist loadfile

# cobrapy holds the environment at pandas 2, so version 3 is put in front of it.
test-pandas3: .venv/.installed-dev
	test -d .venv/pandas3 || $(BIN)/pip install --quiet --no-deps --target .venv/pandas3 'pandas>=3,<4'
	PYTHONPATH=$(CURDIR)/.venv/pandas3 $(ONE_THREAD) $(BIN)/pytest -n 2 --dist loadfile $(PANDAS3_TESTS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' || { \
	  echo "hypertaxa needs Python 3.11, 3.12 or 3.13, and $(PYTHON) is $$($(PYTHON) --version)."; \
	  echo "Name another, as in: make PYTHON=python3.13 $(MAKECMDGOALS)"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.installed

image-check: .venv/.installed
	PATH="$(CURDIR)/$(BIN):$$PATH" docker/check.sh

deploy-check: .venv/.installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" deploy/validate.sh
