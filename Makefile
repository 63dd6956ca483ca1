PYTHON ?= python3
BIN := .venv/bin

.PHONY: book test test-long lint lab html benchmarks deep

book: .venv/with-minigrid  ## execute every chapter but 10 and 14, and regenerate their figures
	$(BIN)/pacbook build

test: .venv/with-test  ## unit, property and browser tests, and nbval on the stored chapters
	$(BIN)/pytest -n auto --maxprocesses 4

test-long: .venv/with-test  ## what `test` leaves out: every seed of chapters 06 to 08, more parameters
	$(BIN)/pytest -n auto --maxprocesses 4 -m '' tests/book/test_other_parameters.py tests/book/test_html.py \
		notebooks/0[678]_*.ipynb

lint: .venv/with-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lab: .venv/with-minigrid  ## open the book in JupyterLab
	$(BIN)/jupyter lab notebooks/01_environments.ipynb --ServerApp.root_dir=. $(LAB_OPTIONS)

html: .venv/with-html  ## the static book, from the stored outputs
	$(BIN)/sphinx-build -W -c docs . _build/html

deep: .venv/with-deep  ## execute chapter 14, which trains PPO
	$(BIN)/pacbook build 14

benchmarks: .venv/with-bench .venv/with-deep  ## execute chapter 10; keep the machine quiet
	$(BIN)/pacbook build 10 --replace

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
