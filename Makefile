PYTHON ?= python3.14
MRI_PYTHON ?= python3.13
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

test: .venv/dev-installed .venv/mri/installed
	$(BIN)/python -m pytest --numprocesses $(TEST_JOBS) --dist loadfile $(PYTEST_ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/cffconvert --validate

perf: .venv/dev-installed .venv/mri/installed
	for script in $(PERF); do $(BIN)/python perf/$$script.py || exit 1; done

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || { echo "dembench needs Python 3.14. Name it, as in: make demo PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

.venv/base-installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) .
	@touch $@

.venv/dev-installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) '.[dev]'
	@touch $@ .venv/base-installed

# ANTsPy and niimath need Python 3.13. Under pyenv, it runs only if it is asked for.
.venv/mri/installed: .venv/pyvenv.cfg
	PYENV_VERSION=3.13 $(MRI_PYTHON) -m venv .venv/mri || { echo "The MRI tests need Python 3.13. Name it, as in: make test MRI_PYTHON=/path/to/python"; exit 1; }
	.venv/mri/bin/python -m pip install --quiet antspyx==0.6.3 niimath==1.0.20261016
	@touch $@
