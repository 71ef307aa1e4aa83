PYTHON ?= python3
BIN := .venv/bin

.PHONY: run lab test lint bench

run: .venv/.app
	$(BIN)/knothe $(ARGS)

lab: .venv/.notebook
	$(BIN)/jupyter lab notebooks

test: .venv/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each set of dependencies: the app's own, or those with an extra.
.venv/.app .venv/.notebook .venv/.test .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".$(if $(filter app,$*),,[$*])"
	touch $@
