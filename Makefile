PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: site test test-live lint docs bench calibration

site: $(VENV)/.has-tool
	$(BIN)/index build

test: $(VENV)/.has-test
	$(BIN)/pytest -n auto

# Needs llama-server and a model; see benchmarks/README.md.
test-live: $(VENV)/.has-test
	$(BIN)/pytest -m live

lint: $(VENV)/.has-lint node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports
	npx biome ci --error-on-warnings

docs: $(VENV)/.has-tool
	$(BIN)/index schema
	$(BIN)/index rules --format markdown > docs/rules.md
	$(BIN)/python -m inference_index.cli.reference > docs/commands.md

calibration: $(VENV)/.has-tool
	$(BIN)/index accuracy --write-calibration src/inference_index/perf/calibration.json \
		--write-serving src/inference_index/perf/serving.json

bench: $(VENV)/.has-bench
	$(BIN)/python benchmarks/run.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-tool: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@

node_modules/.installed: package.json
	npm install --no-package-lock --no-audit --no-fund
	@touch $@
