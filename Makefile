# The Python that creates .venv/: 3.11 or newer.
PYTHON ?= python3
# On Linux, PyPI's torch brings several GB of CUDA. For a CPU build: TORCH_INDEX=https://download.pytorch.org/whl/cpu
TORCH_INDEX ?=
# The lab to work on; where to find submissions; further options for the command.
LAB ?=
FROM ?= submitted
ARGS ?=

BIN := .venv/bin
READY := .venv/.ready
# Where Python writes no bytecode, each of the many processes of a test run would compile the engine anew.
COMPILE := $(BIN)/python -m compileall -q autograder
ONE_LAB = $(or $(LAB),$(error Name the lab: make $@ LAB=$(firstword $(notdir $(wildcard source/*)))))

.DEFAULT_GOAL := help
.PHONY: help setup demo release audit run grade mark formgrader feedback summary export test test-gpu lint bench pins

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-11s %s\n", $$1, $$2}' Makefile

setup: $(READY) ## Create .venv/ (every other target does so when it must)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(BIN)/pip install --quiet --no-deps --constraint constraints.txt --index-url $(TORCH_INDEX) torch)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[labs,dev]'
	@touch $@

demo: $(READY) ## Release both labs and grade a synthetic class, in build/demo/
	$(BIN)/autograder demo

release: $(READY) ## Build release/ and solutions/ [LAB=]
	$(BIN)/autograder release $(LAB) $(ARGS)

audit: $(READY) ## Try the suites on known answers [LAB= ARGS=--mutants]
	$(BIN)/autograder audit $(LAB) $(ARGS)

run: $(READY) ## Execute the solutions and render them in build/run/ [LAB=]
	$(BIN)/autograder run $(LAB)

grade: $(READY) ## Grade a class into the gradebook (LAB= [FROM=folder or zip])
	$(BIN)/autograder grade $(ONE_LAB) "$(FROM)" $(ARGS)

mark: $(READY) ## Mark answers in the browser, alone or as a team [LAB=]
	$(BIN)/autograder mark $(LAB) $(ARGS)

formgrader: $(READY) ## Mark in nbgrader's formgrader, one person at a time [LAB=]
	$(BIN)/autograder formgrader $(LAB) $(ARGS)

feedback: $(READY) ## Write a feedback page for each student (LAB=)
	$(BIN)/autograder feedback $(ONE_LAB) $(ARGS)

summary: $(READY) ## Write the class report (LAB=)
	$(BIN)/autograder summary $(ONE_LAB) $(ARGS)

export: $(READY) ## Export a lab's final grades, or the course's totals [LAB= ARGS=]
	$(BIN)/autograder export $(LAB) $(ARGS)

test: $(READY) ## Run the tests
	@$(COMPILE)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not gpu and not install" $(ARGS)

test-gpu: $(READY) ## Run the BioMedLM tests, which need a GPU
	$(BIN)/pytest -m gpu tests/labs $(ARGS)

lint: $(READY) ## Check style, types, imports, and that release/ and solutions/ are current
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/autograder release --check

bench: $(READY) ## Time a class of 120 against nbgrader [ARGS=--help]
	@$(COMPILE)
	$(BIN)/python -m benchmarks $(ARGS)

pins: ## Write the versions in .venv/ to constraints.txt
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' | grep -v -i -E '^(nvidia|cuda|triton)' > constraints.txt
