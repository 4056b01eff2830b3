# Each target creates the environment itself. Only Python 3.11 or newer is needed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints constraints.txt

.PHONY: demo test lint constraints

demo: $(VENV)/.installed
	$(BIN)/tthe demo

test: $(VENV)/.developer
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

lint: $(VENV)/.developer
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

constraints: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check uv

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --compile-bytecode --editable .
	touch $@

$(VENV)/.developer: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --compile-bytecode --editable '.[cluster,dev,swebench]'
	touch $@
