PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
# Each core has a worker already, so threads for matrices would only wait for each other.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

.PHONY: figures docs test test-slow lint benchmark test-brian test-examples test-scripts wheels node test-gpu

figures: $(VENV)/installed
	$(BIN)/reverie-brian reproduce --out figures

docs: $(VENV)/documented
	$(BIN)/sphinx-build -W --keep-going -q docs build/site

test: $(VENV)/tested
	$(PYTEST) -m "not slow" $(TESTS)

test-slow: $(VENV)/tested
	$(PYTEST) -m slow $(TESTS)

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
		brian2==2.10.1 brian2cuda==1.0b1 filelock lazy-loader platformdirs wrapt

# With wheels/ present this uses the node's own Python, and installs only into build/node.
ifeq ($(wildcard wheels/*.whl),)
GPU_PYTHON := $(BIN)/python
test-gpu: $(VENV)/cuda
else
GPU_PYTHON := PYTHONPATH=$(CURDIR)/build/node python3 -P
test-gpu: node
endif
test-gpu:
	nvidia-smi --list-gpus
	$(GPU_PYTHON) -m pytest -n auto --gpu -k cuda_on_gpu --continue-on-collection-errors
	$(GPU_PYTHON) benchmarks/run.py --gpu --repeats 0

node:
	python3 -m pip install --quiet --no-index --no-deps --no-build-isolation --ignore-requires-python \
		--upgrade --target build/node wheels/*.whl .

$(VENV)/installed: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/tested: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[dev,docs]'
	touch $@

$(VENV)/documented: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[docs]'
	touch $@

# This holds Brian2 at the release that brian2cuda accepts.
$(VENV)/cuda: $(VENV)/tested
	$(BIN)/pip install --quiet --editable '.[cuda]'
	touch $@
