PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Bytecode is kept, or each process that a test starts would compile the package again.
PYTEST := OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 2 --dist worksteal

COQ_PACKAGES := coq ocaml ocaml-findlib libzarith-ocaml-dev libyojson-ocaml-dev \
	libsha-ocaml-dev libzip-ocaml-dev

.PHONY: demo test thorough lint mutants docs checker checker-tools install-checker-tools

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

checker: checker-tools
	$(MAKE) -j 2 -C proofs/coq

checker-tools:
	@(coqc --version && ocamlfind ocamlopt -version && ocamlfind query zarith yojson sha zip) \
		> /dev/null 2>&1 || { \
		echo "The checker needs Coq and OCaml. On Debian: apt-get install $(COQ_PACKAGES)" >&2; exit 1; }

install-checker-tools:
	apt-get update -qq
	apt-get install -qq --yes --no-install-recommends $(COQ_PACKAGES)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev,docs,plot]'
	touch $@ $(VENV)/.runtime
