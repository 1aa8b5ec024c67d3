PYTHON ?= python3
BIN := .venv/bin
UV := $(shell command -v uv)
INSTALL := $(if $(UV),uv pip install --python $(BIN)/python,$(BIN)/python -m pip install) \
	--quiet --constraint constraints.txt

.PHONY: install demo test lint notebooks pins plugin

install: .venv/.has-app

# A demo shop of its own, whatever you have imported.
demo: .venv/.has-app
	SHOP_DATABASE_URL=sqlite:///.venv/demo-shop.db \
	$(BIN)/callgate shop ask "Ile kosztuje klawiatura i ile sztuk jest w magazynie?"

test: .venv/.has-dev
	$(BIN)/pytest --numprocesses 3 --dist loadfile

lint: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

notebooks: .venv/.has-notebooks
	$(BIN)/jupyter lab notebooks

# The WordPress plugin, to upload under Plugins, Add New.
plugin: DIST ?= dist
plugin:
	mkdir -p "$(DIST)"
	$(PYTHON) -m zipfile --create "$(DIST)/callgate-wordpress.zip" integrations/wordpress/callgate

# Needs uv. Keeps the present pins where it can; add UPGRADE=--upgrade for the newest.
pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --quiet \
		--no-header --no-annotate $(UPGRADE) --output-file constraints.txt

$(BIN)/python:
	$(if $(UV),uv venv --quiet --no-project --python '>=3.11',$(PYTHON) -m venv) .venv

.venv/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv..."
	@$(INSTALL) --editable '.$(if $(filter-out app,$*),[$*])'
	@touch $@

.PRECIOUS: $(BIN)/python
