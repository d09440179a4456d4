PYTHON ?= python3
BIN := .venv/bin

.PHONY: lab test test-gpu lint bench site docs opcodes intrinsics

lab: .venv/ready
	$(BIN)/flyviz lab

test: .venv/ready
	$(BIN)/pytest

test-gpu: .venv/ready
	$(BIN)/pytest -m hardware

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/ready
	$(BIN)/python -m benchmarks

site: .venv/ready
	$(BIN)/flyviz export

docs: .venv/ready
	$(BIN)/flyviz list --markdown > docs/encodings.md

opcodes: .venv/ready
	$(BIN)/python scripts/opcodes/derive.py > flyviz/isa/opcodes.tsv

intrinsics: .venv/ready
	$(BIN)/python scripts/intrinsics/derive.py > flyviz/patches/intrinsics.tsv

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
