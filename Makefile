PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# Every lit test starts Python several times, and without bytecode each start compiles the whole package.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint lit pytest oldest conformance clean

demo: $(VENV)/.installed
	$(BIN)/python examples/demo.py

test: lint lit pytest oldest

lint: $(VENV)/.installed-test build/typed/unspool
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/typed && $(BIN)/mypy --config-file ../../pyproject.toml -p unspool
	cd build/typed && $(BIN)/mypy --config-file ../../pyproject.toml --platform win32 --cache-dir .mypy_cache/windows -m unspool.system
	cd build/typed && $(BIN)/lint-imports ../../pyproject.toml --no-cache

lit: $(VENV)/.installed-test
	$(BIN)/lit -sv test

pytest: $(VENV)/.installed-test build/transformers build/arm build/torch_mlir build/windows/installed
	$(BIN)/pytest -q -n auto

# The manual's examples of decoders need it. It has a folder of its own, since it asks for an older tokenizers.
build/transformers: | $(BIN)/python
	$(BIN)/python -m pip install -q --target $@ "transformers>=5.27,<6"

# Arm's reference model and Vela judge TOSA. Only their programs are run, so the older NumPy that they ask for is left out.
build/arm: | $(BIN)/python
	$(BIN)/python -m pip install -q --no-deps --target $@ tosa-tools==2026.11.0 ethos-u-vela==5.2.0

# It makes the inputs of the tests that read its text.
build/torch_mlir: | $(BIN)/python
	$(BIN)/python -m pip install -q --no-deps --target $@ torch-mlir==20261001

# Windows' own Python, under Wine. Without Wine or micromamba this does nothing, and the tests that need it are skipped.
build/windows/installed: pyproject.toml test/support/wine.py | $(BIN)/python
	$(BIN)/python test/support/wine.py --install

# A path through every stage, and into libraries, on the oldest onnx and llvmlite that pyproject.toml allows.
OLDEST_TESTS := test/compiler/api test/compiler/codegen/test_ahead_of_time.py test/passes/onnx_to_torch/ml/test_features.py
oldest: $(VENV)/.installed-test
	$(BIN)/python -m pip install -q --no-deps --upgrade --target build/oldest onnx==1.23.0 llvmlite==0.49.0
	PYTHONPATH=build/oldest $(BIN)/pytest -q -n auto $(OLDEST_TESTS)

conformance: $(VENV)/.installed-test build/arm
	UNSPOOL_CONFORMANCE=all $(BIN)/pytest -q -n auto test/conformance

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[test,iree]"
	touch $@ $(VENV)/.installed

# The checkers cannot follow an editable install's package-dir, so they read the four folders through one linked view.
.PHONY: build/typed/unspool
build/typed/unspool:
	rm -rf $@ && mkdir -p $@
	ln -s "$(CURDIR)"/compiler/* "$(CURDIR)"/dialects "$(CURDIR)"/passes "$(CURDIR)"/tools $@/

clean:
	rm -rf $(VENV) build *.egg-info
