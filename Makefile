PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: figures test lint

figures: $(VENV)/installed
	$(BIN)/reverie-brian reproduce --out figures

test: $(VENV)/installed
	$(BIN)/pytest -n auto

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/installed: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev,cuda]'
	touch $@
