PYTHON ?= python3
BIN := .venv/bin
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python

.PHONY: demo test lint

demo: .venv/built
	$(BIN)/causalrun batch configs/demo.yaml --out runs/demo

test: lint
	cargo test --release --quiet
	$(BIN)/pytest -n 2

lint: .venv/built .venv/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest causalrun._core
	cargo fmt --check
	cargo clippy --release --quiet --all-targets --features python -- -D warnings

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	touch $@

.venv/built: .venv/created pyproject.toml Cargo.toml $(shell find rust -name '*.rs')
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q python
	touch $@

.venv/tools: .venv/created pyproject.toml
	$(BIN)/python -m pip install --quiet --group dev
	touch $@
