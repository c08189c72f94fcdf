PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test pytest lint

demo: .venv/installed
	$(BIN)/python examples/demo.py

# The linters get the time in which the tests wait.
test: .venv/installed
	$(MAKE) --no-print-directory --jobs 2 lint pytest

pytest: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile \
		--no-loadscope-reorder --durations 20

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	nice -n 19 $(BIN)/pyright
	$(BIN)/lint-imports

# The pip that comes with Python 3.11 takes over twice as long to resolve the dependencies.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install 'pip>=26'
	$(BIN)/pip install $(PIP_FLAGS) --editable '.[dev]'
	touch $@
