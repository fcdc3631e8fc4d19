PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint perf

demo: .venv/base-installed
	$(BIN)/dembench demo --out demo

test: .venv/dev-installed
	$(BIN)/python -m pytest $(PYTEST_ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/cffconvert --validate

perf: .venv/base-installed
	for script in tracker_parity tracker_speed tracker_memory curate_speed curate_scale gate_accuracy score_speed interval_coverage false_positives; do \
		$(BIN)/python perf/$$script.py || exit 1; \
	done

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("dembench needs Python 3.11 or newer. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

.venv/base-installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) .
	@touch $@

.venv/dev-installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) '.[dev]'
	@touch $@ .venv/base-installed
