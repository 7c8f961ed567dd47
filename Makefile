# make run [VIDEOS=folder] [OUT=folder] [ARGS='--labels labels.csv']
# make test
PYTHON ?= python3
BIN := .venv/bin
# Paths reach the shell through the environment, so spaces and quotes in them are safe.
export VIDEOS OUT

.PHONY: run test lint install

run: install
	@$(BIN)/python jobs/full_pipeline.py $${VIDEOS:+"$$VIDEOS"} $${OUT:+--out "$$OUT"} $(ARGS)

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("vistory needs Python 3.11 or later: make PYTHON=python3.11")'
	@echo "Installing into .venv; the first time takes a few minutes"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
