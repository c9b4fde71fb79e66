PYTHON ?= python3
BIN := .venv/bin
SOURCES := $(shell find models agents -name '*.py')

.PHONY: demo test faults bench lint install

demo: .venv/with-demo .venv/compiled
	@$(BIN)/byline demo

test: .venv/with-dev .venv/compiled
	$(BIN)/pytest --numprocesses 2 --dist loadfile

faults: .venv/with-dev .venv/compiled
	$(BIN)/python -m tests.faults

# STREAM and FILES take options for the two halves, such as STREAM='--parts latency'.
bench: .venv/with-peers .venv/quix/installed .venv/compiled
	@test -d "$(DATA)/congress" || { echo 'set DATA to the folder that holds congress' >&2; exit 1; }
	@command -v javac >/dev/null && command -v mvn >/dev/null || \
		{ echo 'make bench needs a JDK, 17 or later, and Maven' >&2; exit 1; }
	$(BIN)/python -m benchmarks.stream "$(DATA)/congress" party $(STREAM)
	$(BIN)/python -m benchmarks.files "$(DATA)/congress" party $(FILES)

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

# With byline's own numba, so that the scorer is the same machine code.
.venv/quix/installed: benchmarks/stream/quix-requirements.txt constraints.txt | $(BIN)/pip
	$(BIN)/python -m venv $(@D)
	grep -E '^(llvmlite|msgspec|numba|numpy)==' constraints.txt >$(@D)/constraints.txt
	$(@D)/bin/pip install --quiet --disable-pip-version-check -c $(@D)/constraints.txt -r $<
	@touch $@

# numba's cache misses a change to a function that is called from another file.
.venv/compiled: $(SOURCES) | $(BIN)/pip
	@find models agents -name '*.nb[ic]' -delete
	@touch $@
