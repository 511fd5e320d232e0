PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo up test lint bench faults constraints

demo: $(VENV)/.runtime
	@$(BIN)/stream-tagger tag examples/call.jsonl --output table

up: $(VENV)/.runtime
	PATH="$(BIN):$$PATH" deploy/up

test: lint
	$(BIN)/pytest

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.peers
	@$(BIN)/python -m benchmarks

faults: $(VENV)/.development
	$(BIN)/python -m tests.faults

# Pins the newest versions that work together.
constraints: $(VENV)/.runtime
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml benchmarks/requirements.txt --output-file constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

# uv installs torch several times as fast as pip does.
$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[train,dev]'
	@touch $@ $(VENV)/.runtime

$(VENV)/.peers: benchmarks/requirements.txt $(VENV)/.development
	$(INSTALL) --requirement $<
	@touch $@
