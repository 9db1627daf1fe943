PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
GPU_TESTS := tests/test_agreement.py tests/test_simulation.py tests/test_prediction.py tests/test_more_rules.py \
	tests/test_lags.py tests/test_reservoir.py tests/test_cuda.py tests/test_device.py \
	tests/test_monitors.py tests/test_functions.py tests/test_scripts.py tests/test_rule_arithmetic.py \
	tests/test_equations.py tests/test_voltage.py tests/test_short_term.py tests/test_normalisation.py \
	tests/test_forecasts.py tests/test_cell_models.py

.PHONY: figures test lint benchmark test-brian test-examples test-scripts wheels test-gpu

figures: $(VENV)/installed
	$(BIN)/reverie-brian reproduce --out figures

test: $(VENV)/tested
	$(BIN)/pytest -n auto $(TESTS)

lint: $(VENV)/tested
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(VENV)/installed
	$(BIN)/python benchmarks/run.py

# The reverie_cpp device under Brian2's own tests
test-brian: $(VENV)/tested
	$(BIN)/python tests/support/brian_suite.py reverie_cpp

# Brian2's examples against its NumPy runtime. EXAMPLES is the examples folder of Brian2's source.
test-examples: $(VENV)/tested
	$(if $(EXAMPLES),,$(error Name the folder: make test-examples EXAMPLES=path/to/brian2/examples))
	$(BIN)/python tests/support/brian_examples.py "$(EXAMPLES)"

# Random scripts against Brian2's NumPy runtime
test-scripts: $(VENV)/tested
	$(BIN)/python tests/support/compare_scripts.py 0 1000
	$(BIN)/python tests/support/compare_scripts.py 1001 2000 --workers

# The wheels to carry to a GPU node with no network, for that node's Python
NODE_PYTHON ?= 3.12
wheels:
	$(PYTHON) -m pip download --no-deps --only-binary=:all: --python-version $(NODE_PYTHON) --dest wheels \
		brian2==2.10.1 brian2cuda==1.0b1 lazy-loader

# With wheels/ present this installs nothing else, and uses the node's own Python.
ifeq ($(wildcard wheels/*.whl),)
GPU_PYTHON := $(BIN)/python
test-gpu: $(VENV)/cuda
else
GPU_PYTHON := PYTHONPATH=$(CURDIR):$(CURDIR)/build/wheels python3
test-gpu: build/wheels
endif
test-gpu:
	nvidia-smi --list-gpus
	$(GPU_PYTHON) -m pytest -n auto --gpu -k cuda_on_gpu $(GPU_TESTS)
	$(GPU_PYTHON) benchmarks/run.py --gpu --repeats 0

build/wheels: $(wildcard wheels/*.whl)
	python3 -m pip install --quiet --no-index --no-deps --upgrade --target $@ $^

$(VENV)/installed: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/tested: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# This holds Brian2 at the release that brian2cuda accepts.
$(VENV)/cuda: $(VENV)/tested
	$(BIN)/pip install --quiet --editable '.[cuda]'
	touch $@
