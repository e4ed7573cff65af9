PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

.PHONY: demo test thorough lint mutants docs

demo: $(VENV)/.runtime
	$(BIN)/reference demo

test: $(VENV)/.dev
	$(PYTEST) -m "not thorough"

thorough: mutants
	$(PYTEST) -m thorough

mutants: $(VENV)/.dev
	$(BIN)/python -m mutants

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/docs

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev,docs,plot,r]'
	touch $@ $(VENV)/.runtime
