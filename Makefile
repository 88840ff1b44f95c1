PYTHON ?= python3
BIN := .venv/bin

.PHONY: native

native:
	@ROCPROF_PY_WERROR=1 $(BIN)/python setup.py --quiet build_ext --inplace
