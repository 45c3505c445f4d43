PYTHON ?= python3
VENV ?= .venv
# A package index from which to take torch, such as one with its CPU build.
TORCH_INDEX ?=
# More for `make run` to give Snakemake, such as -p for its full output.
ARGS ?=
export PATH := $(abspath $(VENV))/bin:$(PATH)
READY := $(VENV)/.installed

.PHONY: run install install-vllm test test-gpu test-server test-slurm test-soak test-vllm test-wheel lint dry-run

run: $(READY)
	$(VENV)/bin/snakemake --cores 8 $(ARGS)

install: $(READY)

$(READY): requirements.txt pyproject.toml
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
ifneq ($(TORCH_INDEX),)
	$(VENV)/bin/python -m pip install --index-url '$(TORCH_INDEX)' "$$(grep ^torch== requirements.txt)"
else ifeq ($(shell uname),Linux)
	@$(VENV)/bin/python -m pip show --quiet torch 2>/dev/null || printf '%s\n' '' \
		"Installing torch. On Linux its usual build brings several gigabytes of CUDA libraries." \
		"Without an NVIDIA GPU you can do without them: press Ctrl-C, and run make again with" \
		"TORCH_INDEX=ADDRESS, the index that PyTorch's install guide gives for the CPU." ''
endif
	$(VENV)/bin/python -m pip install --quiet -r requirements.txt
	$(VENV)/bin/python -m pip install --quiet --no-deps --editable .
	touch $@

install-vllm: $(READY)
	$(VENV)/bin/python -m pip install --editable '.[vllm]'

# Tests run side by side, where a thread that spins while it waits would starve the others.
test: $(READY)
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive $(VENV)/bin/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

test-server test-slurm test-soak test-wheel: test-%: $(READY)
	$(VENV)/bin/pytest -m $*

# Installs nothing: the pinned torch would replace the one that vLLM was built for.
# The other test files import packages that such an environment need not have.
test-vllm:
	$(VENV)/bin/pytest $$(grep -l mark.vllm tests/*.py) -m vllm -s

# Installs nothing, and needs only torch, transformers and pytest. PYTHON may be any that has them.
test-gpu:
	$(PYTHON) -m pytest tests/gpu --noconftest -m gpu -s

lint: $(READY)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/snakefmt --check Snakefile workflow/rules
	$(VENV)/bin/snakemake --lint

dry-run: $(READY)
	for preset in config/*.yaml; do $(VENV)/bin/snakemake --dry-run --configfile $$preset >/dev/null || exit; done
	$(VENV)/bin/snakemake --dry-run --profile slurm --configfile config/paper.yaml >/dev/null
