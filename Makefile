PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(shell find sccs_core -name '*.pyx' -o -name '*.h')

.PHONY: install demo run test lint bench validate reproduce clean

install: .venv/built

.venv/pinned: requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

.venv/built: .venv/pinned pyproject.toml setup.py $(KERNELS)
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --editable .
	touch $@

# mypy cannot follow an editable install's import hook, so it reads the packages through links.
.dev/rxvigil:
	mkdir -p $@
	ln -s ../../cli ../../pipelines ../../sccs_core $@

demo: install
	$(BIN)/rxvigil demo --output runs/demo

run: install
	$(if $(STUDY),,$(error Name the study: make run STUDY=path/to/study.yaml))
	$(BIN)/rxvigil run "$(STUDY)"

test: install
	$(BIN)/pytest --numprocesses auto

lint: install .dev/rxvigil
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.dev $(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.speed $(ONLY)

validate: install
	$(BIN)/python -m benchmarks.validity $(ONLY)

reproduce: install
	$(BIN)/python -m benchmarks.papers $(ONLY)

clean:
	rm -rf .venv .dev build *.egg-info
	find sccs_core -name '*.so' -delete
