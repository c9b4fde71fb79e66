PYTHON ?= python3
BIN := .venv/bin
SOURCES := $(shell find models agents -name '*.py')

.PHONY: demo test faults lint install

demo: .venv/with-demo .venv/compiled
	@$(BIN)/byline demo

test: .venv/with-dev .venv/compiled
	$(BIN)/pytest --numprocesses 2 --dist loadfile

faults: .venv/with-dev .venv/compiled
	$(BIN)/python -m tests.faults

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache

install: .venv/with-dev .venv/compiled

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'byline needs Python 3.11 or later; try make PYTHON=python3.12' >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[$*]'
	@touch $@

# numba's cache misses a change to a function that is called from another file.
.venv/compiled: $(SOURCES) | $(BIN)/pip
	@find models agents -name '*.nb[ic]' -delete
	@touch $@
