PYTHON ?= python3
BIN := .venv/bin
BOOK := $(BIN)/python -m tools.book
READY := .venv/.installed

# Notebook kernels are found on PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book test lab pair accept breaks measure

book: $(READY)
	$(BOOK) run
	$(BOOK) build
	@echo "Open _build/html/index.html"

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BOOK) paired
	$(BOOK) run
	$(BOOK) compare
	$(BOOK) build
	$(BIN)/pytest -q

lab: $(READY)
	$(BIN)/jupyter lab book/index.ipynb

pair: $(READY)
	$(BOOK) pair

accept: $(READY)
	$(BOOK) run
	$(BOOK) accept

breaks: $(READY)
	$(BIN)/python -m tools.breaks

measure: $(READY)
	for name in width long_streams stream_accuracy; do \
		OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/$$name.py > book/measured/$$name.txt || exit; \
	done

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[dev]"
	touch $@
