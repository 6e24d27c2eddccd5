PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
COMMANDS := docs/reference/commands.md
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

# Packages are installed uncompiled, so without a cache every process would compile them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs commands programs benchmarks faults tools services-up services-down

demo: .venv/has-litsift
	rm -rf .demo
	$(BIN)/litsift run examples/invented_articles.jsonl --task longcovid --dir .demo
	@echo "Next, try:  $(BIN)/litsift explain invented-03 --dir .demo"

test:
	$(MAKE) --jobs 2 lint docs programs
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 3 --dist worksteal

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-dev
	$(BIN)/zensical build --clean --strict

commands: .venv/has-litsift
	$(BIN)/typer litsift.cli utils docs --name litsift --title Commands --output $(COMMANDS)

benchmarks: .venv/has-benchmarks .venv/peers/ready services-up
	$(BIN)/python -m benchmarks

faults: .venv/has-dev services-up tools
	$(BIN)/python -m tests.streams.faults

# One at a time, since each may need the system's package manager.
programs:
	services/local.sh up
	services/local.sh browser
	services/local.sh tools

tools:
	services/local.sh tools

services-up:
	services/local.sh up

services-down:
	services/local.sh down

$(BIN)/python:
	@command -v $(PYTHON) >/dev/null || { echo 'Install $(PYTHON), or name it: make PYTHON=/path/to/python'; exit 1; }
	$(PYTHON) -m venv .venv

.venv/peers/ready: benchmarks/peers/requirements.txt | $(BIN)/python
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

.venv/has-litsift: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

# Compiling all of PyTorch takes minutes, and little of it is ever imported.
.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-compile -e '.[$*]'
	touch $@
