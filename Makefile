# Every target sets up what it needs in .venv. Pass options as in `make run ARGS="-seed 2"`.
# The version in .python-version if it runs (a pyenv shim may exist and fail), or else python3.
PREFERRED_PYTHON := python$(shell cat .python-version)
PYTHON ?= $(shell $(PREFERRED_PYTHON) -c '' 2>/dev/null && echo $(PREFERRED_PYTHON) || echo python3)
BIN := .venv/bin
INSTALLED := .venv/installed
INSTALLED_DEV := .venv/installed-dev
# Set-up writes to stderr, so that `make run > report.txt` holds the report alone.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check >&2
CHECK_VERSION := -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null
MAKEFLAGS += --no-print-directory

.PHONY: run test lint golden compare faults bench base platforms

run: $(INSTALLED)
	@$(BIN)/python -m numbagpt run $(ARGS)

test: $(INSTALLED_DEV)
	$(BIN)/python -m pytest $(ARGS)

lint: $(INSTALLED_DEV)
	$(BIN)/python -m ruff check
	$(BIN)/python -m ruff format --check
	$(BIN)/python -m mypy

# These two need Go, on the PATH or as GO=/path/to/go.
golden: $(INSTALLED) input.txt
	$(BIN)/python -m tools.golden

compare: $(INSTALLED)
	$(BIN)/python -W ignore::UserWarning -m tools.compare $(ARGS)

faults: $(INSTALLED)
	$(BIN)/python -m tools.faults $(ARGS)

bench: $(INSTALLED)
	$(BIN)/python -m tools.bench $(ARGS)

base: $(INSTALLED)
	$(BIN)/python -m tools.pretrain

# This one installs Wine and qemu, and takes some minutes.
platforms: $(INSTALLED)
	nice -n 19 $(BIN)/python -m tools.platforms $(ARGS)

# A failed download is only a warning to the package, which has a list to fall back on.
input.txt: | $(INSTALLED)
	@$(BIN)/python -c "from numbagpt.data.wordlists.default_list import locate_list; locate_list()"
	@test -f $@

$(INSTALLED): pyproject.toml
	@$(BIN)/python $(CHECK_VERSION) || $(PYTHON) $(CHECK_VERSION) || { \
		echo "numbagpt needs Python 3.14 or later, which $(PYTHON) is not. Name another, as in" \
			"'make run PYTHON=python3.14', or let uv fetch one: 'uv run numbagpt run'." >&2; \
		exit 1; }
	@echo "Installing numbagpt into .venv" >&2
	@$(BIN)/python $(CHECK_VERSION) || $(PYTHON) -m venv --clear .venv >&2
	@test -x $(BIN)/pip || $(BIN)/python -m venv .venv >&2
	@$(INSTALL) --editable .
	@touch $@

$(INSTALLED_DEV): $(INSTALLED)
	@echo "Installing the development tools into .venv" >&2
	@$(INSTALL) --editable ".[dev]"
	@touch $@
