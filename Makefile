PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test check docs

demo: .venv/.core  ## Serve examples/ on loopback; discover, lint and migrate them.
	$(BIN)/python examples/demo.py

test: .venv/.dev .venv/.peers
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
	$(PIP) --editable ".[server]" --group dev
	touch $@

# The other SDK releases that the tests check against. Without npm, the JavaScript tests skip.
.venv/.peers: .venv/.core Makefile
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .venv/peers/0.3 a2a-sdk==0.3.26 httpx-sse==0.4.3
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .venv/peers/1.1 a2a-sdk==1.1.2 httpx-sse==0.4.3
	if command -v npm >/dev/null; then \
		npm install --silent --no-save --no-package-lock --prefix .venv/peers/js @a2a-js/sdk@1.3.0; fi
	touch $@
