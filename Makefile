PYTHON ?= python3
BIN := .venv/bin
# One thread for each test process: the tests run side by side.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test lint install image-check deploy-check

demo: .venv/.installed
	$(BIN)/hypertaxa demo

install: .venv/.installed

test: .venv/.installed-dev
	$(ONE_THREAD) $(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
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
