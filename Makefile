PYTHON ?= python3
VENV ?= .venv
# The release that the documented figures used. Pinning it lets pip take a CPU build where it
# is offered one. `make TORCH=torch` takes the newest.
TORCH ?= torch==2.13.0
NEWEST_PYTHON ?= python3.14
PYTEST_ARGS ?= -n auto
# A new folder each time, because training never overwrites a run.
RUN := runs/quickstart-$(shell date +%Y%m%d-%H%M%S)

BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
ON_TWO_RANKS := $(BIN)/torchrun --nproc-per-node 2 -m rummy_training
fresh_or_resumed = $(if $(wildcard runs/$(1)/resume.safetensors),--resume,$(1)) --out runs/$(1)

.PHONY: help install quickstart test test-all lint types pytest test-slow test-newest test-lowest \
	test-install test-libraries test-llm test-gpu learning-table champion-v2 champion-v3 pools scores positions bench soak \
	docs reference

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "%-16s %s\n", $$1, $$2}' Makefile

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[train,web,dev]" $(TORCH) $(PINS)
	@touch $@

install: $(INSTALLED) ## Create the virtual environment and install everything

quickstart: $(INSTALLED) ## Train for three minutes, then score the result
	$(BIN)/rummy train --minutes 3 --out $(RUN)
	$(BIN)/rummy score $(RUN)

test: lint types pytest ## Lint, types and the quick tests, which check every feature

test-all: test test-slow docs test-libraries test-llm ## Those, the long runs, the manual and the other libraries

lint: $(INSTALLED)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/lint-imports

types: $(INSTALLED)
	$(BIN)/mypy

pytest: $(INSTALLED)
	$(BIN)/pytest -m "not slow" $(PYTEST_ARGS)

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow $(PYTEST_ARGS)

test-newest: ## The quick tests on the newest Python that the dependencies share
	$(MAKE) pytest PYTHON=$(NEWEST_PYTHON) VENV=$(VENV)-newest

# A cache of its own, or two releases of Numba would overwrite each other's kernels.
test-lowest: ## The quick tests on the lowest versions that pyproject.toml admits
	NUMBA_CACHE_DIR=$(abspath $(VENV)-lowest)/compiled \
		$(MAKE) pytest VENV=$(VENV)-lowest TORCH= PINS="$(shell $(PYTHON) scripts/lowest_versions.py)"

test-install: $(INSTALLED) ## Install from a wheel and a git URL into clean environments; use both
	$(BIN)/python scripts/check_install.py --torch $(TORCH)

# An environment of their own, because RLlib pins an older Gymnasium. Ray is never started.
LIBRARIES_VENV ?= $(VENV)-libraries
$(LIBRARIES_VENV)/.installed: pyproject.toml
	test -x $(LIBRARIES_VENV)/bin/python || $(PYTHON) -m venv $(LIBRARIES_VENV)
	$(LIBRARIES_VENV)/bin/python -m pip install --quiet -e . $(TORCH) pytest \
		"torchrl==0.15.*" "tianshou==2.1.*" "ray[rllib]==2.61.*" "minari[create,hdf5]==0.5.*" \
		"gymnax==1.1.*" "rejax==0.1.*"
	@touch $@

test-libraries: $(LIBRARIES_VENV)/.installed ## Run the TorchRL, Tianshou, RLlib, Minari and Rejax examples
	RAY_ENABLE_AUTO_CONNECT=0 $(LIBRARIES_VENV)/bin/python -m pytest tests/envs/other_libraries.py \
		tests/jax_interface/gymnax_library.py

# Another, because these change quickly and pin much. Nothing is downloaded but the packages.
LLM_VENV ?= $(VENV)-llm
$(LLM_VENV)/.installed: pyproject.toml
	test -x $(LLM_VENV)/bin/python || $(PYTHON) -m venv $(LLM_VENV)
	$(LLM_VENV)/bin/python -m pip install --quiet -e ".[llm]" $(TORCH) pytest "trl==1.20.*" "verifiers==0.4.*"
	@touch $@

test-llm: $(LLM_VENV)/.installed ## Run the TRL and verifiers examples
	$(LLM_VENV)/bin/python -m pytest tests/text/language_libraries.py

reference: $(INSTALLED) ## Rewrite what docs/reference/ takes from the source
	$(BIN)/python scripts/write_reference.py

$(BIN)/zensical: | $(INSTALLED)
	$(BIN)/python -m pip install --quiet -e ".[docs]"

# The pages link to the examples and presets, so the site is built from a copy that holds them too.
# The generator checks links to pages and headings, and the test those to other files.
docs: $(BIN)/zensical ## Build the manual as a site, in build/site; a broken link fails
	$(BIN)/pytest -q tests/project/test_manual.py -k links
	rm -rf build/manual && mkdir -p build/manual
	cp -R README.md CHANGELOG.md CITATION.cff docs examples configs build/manual
	$(BIN)/zensical build --clean --strict

learning-table: $(INSTALLED) $(LIBRARIES_VENV)/.installed ## Train every example and rewrite its row in docs/results/learning.md
	$(BIN)/python scripts/learning_table.py --libraries-python $(LIBRARIES_VENV)/bin/python

champion-v2: $(INSTALLED) ## Train champion-v2 again, into runs/champion-v2; it goes on if it was stopped
	$(BIN)/rummy train $(call fresh_or_resumed,champion-v2-first)
	$(ON_TWO_RANKS) train $(call fresh_or_resumed,champion-v2-second)
	$(ON_TWO_RANKS) train $(call fresh_or_resumed,champion-v2)

champion-v3: $(INSTALLED) ## Train champion-v3 again, into runs/champion-v3; it goes on if it was stopped
	$(BIN)/rummy train $(call fresh_or_resumed,champion-v3-first)
	$(ON_TWO_RANKS) train $(call fresh_or_resumed,champion-v3-second)
	$(ON_TWO_RANKS) train $(call fresh_or_resumed,champion-v3)

pools: $(INSTALLED) ## Train the pools' networks again, into runs/pools; it goes on if it was stopped
	$(BIN)/python scripts/make_pools.py runs/pools

scores: $(INSTALLED) ## Train and score whatever rows docs/results/scores.md lacks, and rewrite its tables
	$(BIN)/python scripts/reference_scores.py

positions: $(INSTALLED) ## Make the positions of the task again, into runs/; it goes on if it was stopped
	mkdir -p runs && $(BIN)/rummy positions --seed 0 --out runs/positions-v1.json

test-gpu: $(INSTALLED) ## Train, resume and evaluate both trainers and GridPolicy on CUDA, and time them; skips without a GPU
	$(BIN)/python scripts/check_gpu.py

bench: $(INSTALLED) ## Time everything, peers included, and rewrite the results in docs/results/benchmarks.md
	$(BIN)/python -m pip install --quiet -e ".[peers]"
	$(BIN)/python scripts/update_benchmarks.py

soak: $(INSTALLED) ## A billion decisions over random rules, checking invariants and memory
	$(BIN)/python scripts/soak.py
