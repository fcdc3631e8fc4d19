PYTHON ?= python3
TEST_JOBS ?= 2
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PERF := tracker_parity tracker_speed tracker_memory curate_speed curate_scale gate_accuracy \
	score_speed interval_coverage false_positives import_speed openface_speed \
	microdynamics_robustness microdynamics_synthetic microdynamics_camera microdynamics_heads microdynamics_speed \
	sequences_effect sequences_view prompt_hog prompt_svm prompt_memory prompt_effect \
	icare_importance icare_memory icare_recovery icare_extraction \
	mri_structural mri_functional mri_quality ovitad_slices ovitad_training ovitad_synthetic \
	leaderboard_speed leaderboard_claims cluster_scale faults limits fuzz every_command

.PHONY: demo test lint perf

demo: .venv/base-installed
	$(BIN)/dembench demo --out demo

test: .venv/dev-installed
	$(BIN)/python -m pytest --numprocesses $(TEST_JOBS) --dist loadfile $(PYTEST_ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/cffconvert --validate

perf: .venv/dev-installed
	for script in $(PERF); do $(BIN)/python perf/$$script.py || exit 1; done

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("dembench needs Python 3.11 or newer. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

.venv/base-installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) .
	@touch $@

.venv/dev-installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) '.[dev]'
	@touch $@ .venv/base-installed
