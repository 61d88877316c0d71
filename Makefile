PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := "$(BIN)/python" -m pip install --constraint constraints.txt
export PATH := $(BIN):$(PATH)

.PHONY: install demo test check-types run-tests

install: .venv/installed

demo: install
	examples/demo/run.sh

test: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	@# mypy uses one core, so it runs beside pytest.
	$(MAKE) --no-print-directory --jobs 2 --old-file install check-types run-tests

check-types: install
	"$(BIN)/mypy"

run-tests: install
	"$(BIN)/pytest" --numprocesses 2 --dist loadgroup --no-loadscope-reorder

# fairseq is built against the torch that is already there; in isolation pip would fetch a second one.
.venv/installed: setup.py constraints.txt
	test -x "$(BIN)/python" || $(PYTHON) -m venv .venv
	$(INSTALL) pip setuptools wheel cython numpy torch
	$(INSTALL) --no-build-isolation --editable '.[all,dev]'
	@# fairseq takes a bare --user-dir only if site-packages has that folder. An empty one hides nothing.
	mkdir -p "$$("$(BIN)/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/fairseq_blimo"
	touch $@
