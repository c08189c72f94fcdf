# Short names for the commands of tasks.py, which also runs where there is no make.
PYTHON ?= python3
export PIP_FLAGS

.PHONY: demo test pytest lint

demo test pytest lint:
	$(PYTHON) tasks.py $@

.venv/installed: pyproject.toml
	$(PYTHON) tasks.py install
