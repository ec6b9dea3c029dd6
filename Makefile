# Each target installs what it needs, into .venv and .tools, and then runs with loopback only.
UV := .tools/uv/bin/uv
BIN := .venv/bin
SEALED := scripts/sealed
MODELS := HF_HOME=$(CURDIR)/.tools/models
PYTHON ?= python3
# A folder for `make demo`, in place of the usual one.
DEMO ?=

.PHONY: test test-all check generate tools demo constraints

test: check tools
	$(SEALED) pytest -q -n 2 --dist worksteal -m "not long"

test-all: check tools .venv/demo .tools/bun/installed .tools/litellm/installed .tools/llama/installed .tools/manual/installed
	$(SEALED) pytest -q -n 2 --dist worksteal

check: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/generate.py --check
	$(BIN)/doclift lint

generate: .venv/dev
	$(BIN)/python scripts/generate.py

tools: .venv/dev .tools/agents/installed .tools/harbor/installed .tools/lowest/installed
	scripts/prepare-machine
	$(MODELS) $(BIN)/python -c "import doclift.context as context; context.download_model()"
	$(MODELS) $(BIN)/doclift demo --download-only --yes

demo: .venv/demo
	@command -v bwrap >/dev/null || scripts/prepare-machine bubblewrap
	$(MODELS) $(BIN)/doclift demo --download-only --yes
	$(SEALED) doclift demo --review --yes $(DEMO)

constraints: $(UV)
	$(UV) pip compile -q pyproject.toml --all-extras --group dev --universal --no-annotate --no-header -o constraints.txt

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install -q uv

$(BIN)/python: | $(UV)
	$(UV) venv -q --python $(PYTHON) .venv

.venv/demo: pyproject.toml constraints.txt | $(BIN)/python
	$(UV) pip install -q --python $(BIN)/python -c constraints.txt -e '.[demo]'
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(UV) pip install -q --python $(BIN)/python -c constraints.txt -e '.[context,demo,ray]' --group dev
	touch $@

.tools/agents/installed: scripts/agents/package.json scripts/install-agents
	scripts/install-agents
	touch $@

.tools/bun/installed: | .tools/agents/installed
	PATH="$(CURDIR)/.tools/conda/bin:$$PATH" npm install --global --prefix .tools/bun --allow-scripts=bun --loglevel error bun@1.5.0
	touch $@

.tools/harbor/installed: scripts/install-harbor
	scripts/install-harbor
	touch $@

.tools/litellm/installed: scripts/litellm/constraints.txt scripts/install-litellm | $(BIN)/python $(UV)
	scripts/install-litellm
	touch $@

.tools/lowest/installed: pyproject.toml scripts/install-lowest | $(BIN)/python $(UV)
	scripts/install-lowest
	touch $@

.tools/llama/installed: scripts/install-llama | .venv/dev
	scripts/install-llama
	touch $@

.tools/manual/installed: pyproject.toml constraints.txt scripts/install-manual | $(UV)
	scripts/install-manual
	touch $@
