PYTHON ?= python3
BIN := .venv/bin

.PHONY: book test lint lab html benchmarks

book: .venv/with-minigrid  ## execute chapters 01 to 09 and regenerate their figures
	$(BIN)/pacbook build

test: .venv/with-test  ## unit, property and browser tests, and nbval on the stored chapters
	$(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/with-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lab: .venv/with-minigrid  ## open the book in JupyterLab
	$(BIN)/jupyter lab notebooks/01_environments.ipynb --ServerApp.root_dir=. $(LAB_OPTIONS)

html: .venv/with-html  ## the static book, from the stored outputs
	$(BIN)/sphinx-build -W -c docs . _build/html

benchmarks: .venv/with-bench  ## execute chapter 10; keep the machine quiet
	$(BIN)/pacbook build 10

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
