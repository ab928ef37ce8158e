# Needs only Python 3.11 or newer: every target sets up what it uses in .venv.
PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check
COMPILE = $(BIN)/uv pip compile --quiet --universal --no-header --no-annotate
SAM_CLI = aws-sam-cli==1.170.0
RUNTIME_CLIENT = awslambdaric==4.2.3
# Only make's command line sets these, since a shell may have variables of the same names.
EVENT =
FUNCTION =
IMAGE =

.PHONY: help demo demo-web invoke test artifacts containers interop soak bench coverage lint docs lock screenshot

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile

demo: .venv/.runtime ## Play a pull request on embedded AWS
	@$(BIN)/bellpull demo

demo-web: .venv/.runtime ## The same stack, with a page where you type the comments
	@$(BIN)/bellpull demo --web

invoke: .tools/.sam ## Run `sam local invoke` on EVENT=dispatcher-comment, or another sample, without AWS
	@$(BIN)/python -m bellpull_cli.local "$(EVENT)" --function "$(FUNCTION)" --image "$(IMAGE)"

test: .venv/.development ## Run the tests; ARGS go to pytest
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

artifacts: .tools/.artifacts ## Build with SAM CLI, and run what it built (needs Linux and Python 3.13)
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/artifacts $(ARGS)

containers: .tools/.artifacts ## Test `make invoke` on every sample (needs Linux, root, Podman and runc)
	$(BIN)/pytest tests/containers $(ARGS)

interop: .venv/.development ## Check against other people's programs, and the upgrade from the first release
	$(BIN)/pytest -rfEs tests/interop $(ARGS)

soak: .venv/.development ## Play 2,000 histories under faults; ARGS="COUNT FIRST_SEED" picks others
	PYTHONPATH=functions $(BIN)/python -m tests.simulation.soak $(ARGS)
	BELLPULL_SOAK=1 $(BIN)/pytest --numprocesses 2 tests/simulation/test_crash_sweep.py --show-capture=no
	BELLPULL_SOAK=1 $(BIN)/pytest tests/stack/test_kill_soak.py

bench: .tools/.artifacts ## Measure against the targets (needs Linux and Python 3.13); ARGS names some
	PYTHONPATH=functions $(BIN)/python -m tests.benchmarks $(ARGS)

coverage: ## Run the tests with a coverage report, in htmlcov/ too
	$(MAKE) test ARGS="--cov --cov-report=term:skip-covered --cov-report=html $(ARGS)"

lint: .venv/.development ## Check style, types, imports and the template
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=functions $(BIN)/lint-imports
	$(BIN)/cfn-lint template.yaml

docs: .venv/.runtime ## Rewrite the manual's generated tables
	$(BIN)/python -m bellpull_cli.reference docs

lock: .venv/.development ## Pin the dependencies; ARGS=--upgrade moves the pins
	$(COMPILE) $(ARGS) --python-version 3.11 pyproject.toml --group dev --output-file requirements-dev.txt
	$(COMPILE) --python-version 3.13 layers/core/requirements.in --constraints requirements-dev.txt \
		--output-file layers/core/requirements.txt
	$(COMPILE) --python-version 3.13 layers/dashboard/requirements.in --constraints requirements-dev.txt \
		--output-file layers/dashboard/requirements.txt
	echo $(SAM_CLI) | $(COMPILE) $(ARGS) --python-version 3.11 - --output-file requirements-sam.txt

screenshot: .venv/.development ## Retake the README's pictures (needs Chromium and an emoji font)
	BELLPULL_SCREENSHOTS=docs $(BIN)/pytest tests/stack/test_web.py -k visitor_runs

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml requirements-dev.txt | $(BIN)/python
	@echo "Installing Bellpull into .venv"
	@$(INSTALL) --constraint requirements-dev.txt --editable .
	@touch $@

.venv/.development: .venv/.runtime
	@echo "Installing the development tools into .venv"
	@$(INSTALL) --requirement requirements-dev.txt
	@touch $@

# SAM CLI's pins clash with ours, so it has an environment of its own.
.tools/.sam: requirements-sam.txt | .venv/.development
	@echo "Installing SAM CLI into .tools"
	@rm -rf .tools/sam
	@$(BIN)/uv venv --quiet --python $(BIN)/python .tools/sam
	@$(BIN)/uv pip install --quiet --python .tools/sam --requirement requirements-sam.txt
	@touch $@

.tools/.artifacts: .tools/.sam
	@sh layers/find-python >/dev/null
	@echo "Installing Lambda's runtime client into .tools"
	@rm -rf .tools/runtime
	@$(BIN)/uv pip install --quiet --python "$$(sh layers/find-python)" --target .tools/runtime $(RUNTIME_CLIENT)
	@touch $@
