PYTHON ?= python3
PORT ?= 8000

BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
INSTALL_LOCKED = $(PIP) install --quiet --no-deps --require-hashes --requirement
# PyTorch has a build for each platform and accelerator, so it is pinned by version and not by hash.
TORCH := torch==2.13.0
# There is one worker for each core, so BLAS and PyTorch get one thread in each.
WORKERS ?= auto
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1 \
	$(BIN)/pytest --numprocesses=$(WORKERS)
# Each file stays with one worker, which builds its fixtures once. tests/conftest.py gives the order.
BY_FILE := --dist=loadfile --no-loadscope-reorder

# Each set-up step leaves a stamp, and runs again when its lock file changes.
SITE_ENV := .venv/site.stamp
DEV_ENV := .venv/dev.stamp
MODELS_ENV := .venv/models.stamp
OLD_ENV := .venv/transformers4.stamp
WEB_ENV := web/node_modules/dev.stamp

.PHONY: site models serve lint declarations quick test test-web test-models test-webkit \
	bench bundled-model letters families pictures browsers lock torch-platform
.NOTPARALLEL:

# make site [URL=address] [MODEL=id-or-folder [TEXT=file]]
# Some hosts keep a URL in the environment, so only one on the command line counts.
URL_OPTION = $(if $(and $(filter command line,$(origin URL)),$(value URL)),--url '$(subst ','\'',$(value URL))')
ifeq ($(origin MODEL),command line)
# Each model has a folder of its own, from which the next run resumes.
ANALYSIS := .cache/models/$(shell basename -- "$(MODEL)")
site: $(MODELS_ENV)
	$(BIN)/tokenfields analyze "$(MODEL)" $(if $(TEXT),--text "$(TEXT)") -o "$(ANALYSIS)"
	$(BIN)/tokenfields build --add "$(ANALYSIS)" $(URL_OPTION)
else
site: $(SITE_ENV)
	@$(BIN)/tokenfields build $(URL_OPTION)
endif

models: $(MODELS_ENV)

serve: site
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory site $(PORT)

# The letter model's training needs PyTorch's types, so `make test-models` checks those.
lint: $(DEV_ENV) $(WEB_ENV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --exclude '(letters/(network|training|retraining)|retrain_letters)\.py$$'
	cd web && node_modules/.bin/biome check --error-on-warnings --config-path=. . ../tests/benchmarks ../tests/runtime
	cd web && node_modules/.bin/tsc

# For the inner loop: what needs no browser, no build and no model, less the tests marked as slow.
quick: $(DEV_ENV) test-web
	$(BIN)/ruff check .
	$(PYTEST) tests/unit --quiet -m "not slow"

# Rewrites web/src/declarations.ts from the Python types.
declarations: $(SITE_ENV)
	$(BIN)/python -m tokenfields.page.declarations

test: lint test-web browsers site
	$(PYTEST) $(BY_FILE) tests --ignore=tests/models --ignore=tests/benchmarks

test-web: $(SITE_ENV) $(WEB_ENV)
	cd web && node_modules/.bin/vitest run

test-models: $(MODELS_ENV) $(DEV_ENV) $(OLD_ENV) $(WEB_ENV) browsers
	@$(BIN)/python tests/llama_cpp.py
	$(BIN)/mypy
	$(PYTEST) $(BY_FILE) tests/models

test-webkit: $(DEV_ENV) $(WEB_ENV)
	$(BIN)/python tests/browsers.py --webkit
	OTHER_BROWSER=webkit $(BIN)/pytest tests/browser -k another_browser

bench: $(DEV_ENV) $(WEB_ENV) browsers site
	PYTHONPATH=tests $(BIN)/python -m benchmarks $(ONLY)

bundled-model: $(MODELS_ENV)
	$(BIN)/python generator/regenerate_bundled.py

# make letters TEXT="a.txt b.txt" [CREDIT=whose] [EXAMPLE=text] [STEPS=n] retrains the letter model.
quoted = '$(subst ','\'',$(value $(1)))'
letters: $(MODELS_ENV)
	@test -n $(call quoted,TEXT) || { echo 'Name the text: make letters TEXT="a.txt b.txt"' >&2; exit 2; }
	$(BIN)/python generator/retrain_letters.py $(TEXT) --credit $(call quoted,CREDIT) \
		--example $(call quoted,EXAMPLE) $(if $(STEPS),--steps $(STEPS))

# Measures every causal architecture of the installed transformers, or those in ONLY.
families: $(MODELS_ENV)
	$(BIN)/python generator/regenerate_families.py $(ONLY)

# Remakes docs/pictures from the page and the commands, or only those in ONLY, such as fields.png.
pictures: $(MODELS_ENV) $(DEV_ENV) browsers
	PYTHONPATH=tests $(BIN)/python generator/regenerate_pictures.py $(ONLY)

browsers: $(SITE_ENV)
	@$(BIN)/python tests/browsers.py

# Brings the locks in line with pyproject.toml. `make lock UPGRADE=--upgrade` also takes newer versions.
LOCK = $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --generate-hashes \
	--no-annotate --custom-compile-command "make lock" --group build $(UPGRADE)
lock: | $(BIN)/uv
	$(LOCK) --output-file requirements/site.txt
	$(LOCK) --output-file requirements/dev.txt --constraints requirements/site.txt --group dev
	echo torch | $(LOCK) --output-file requirements/models.txt --constraints requirements/dev.txt \
		--extra models --group model-tests --excludes -
	printf '%s\n' 'transformers==4.57.*' 'huggingface_hub<1' 'tokenizers==0.22.*' | $(BIN)/uv pip compile - --quiet \
		--no-deps --generate-hashes --no-annotate --custom-compile-command "make lock" $(UPGRADE) \
		--output-file requirements/transformers4.txt

$(BIN)/uv:
	$(MAKE) $(DEV_ENV)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or newer is needed. Name one with: make PYTHON=python3.12" >&2; exit 2; }
	$(PYTHON) -m venv .venv

$(SITE_ENV): requirements/site.txt pyproject.toml | $(BIN)/pip
	$(INSTALL_LOCKED) requirements/site.txt
	$(PIP) install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

$(DEV_ENV): requirements/dev.txt | $(SITE_ENV)
	$(INSTALL_LOCKED) requirements/dev.txt
	@touch $@

# Without the variable, an older build of Python takes every recent macOS for 10.16.
torch-platform:
	@SYSTEM_VERSION_COMPAT=0 $(or $(wildcard $(BIN)/python),$(PYTHON)) generator/check_torch_platform.py $(TORCH)

$(MODELS_ENV): requirements/models.txt | torch-platform $(SITE_ENV)
	$(INSTALL_LOCKED) requirements/models.txt
	$(PIP) install --quiet $(TORCH)
	@touch $@

# A pruned model must load in transformers 4.57 too, which a test puts first on the path.
$(OLD_ENV): requirements/transformers4.txt | $(SITE_ENV)
	rm -rf .venv/transformers4
	$(INSTALL_LOCKED) requirements/transformers4.txt --target .venv/transformers4
	@touch $@

# The build installs the few npm packages that it needs by itself. This adds the linters and test tools.
$(WEB_ENV): web/package-lock.json
	@command -v npm >/dev/null || { echo "Node.js 20 or newer is needed, with npm." >&2; exit 2; }
	cd web && npm install --no-save --ignore-scripts --no-audit --no-fund
	@touch $@
