PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test check docs

demo: .venv/.core  ## Serve examples/ on loopback; discover, lint and migrate them.
	$(BIN)/python examples/demo.py

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.core  ## Write the pages that come from the code.
	$(BIN)/python -c "from cardwright.report.rules import rules_page; print(rules_page(), end='')" > docs/rules.md

.venv/.core: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --upgrade "pip>=25.1"
	$(PIP) --editable .
	touch $@

.venv/.dev: .venv/.core
	$(PIP) --editable . --group dev
	touch $@
