VENV ?= .venv
PYTHON ?= python3
BIN := $(VENV)/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
FOR_PDF := fonts-dejavu-core fonts-wqy-microhei libharfbuzz-subset0 libpangoft2-1.0-0
# The programs that the tests run against, as Debian names them.
PROGRAMS := chromium gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-base gstreamer1.0-plugins-good \
	gstreamer1.0-tools mosquitto postgresql python3-gi shellcheck systemd \
	$(FOR_PDF) poppler-utils

.PHONY: demo office-demo test test-all test-slow test-boards lint bench programs

demo: $(VENV)/.device
	$(BIN)/trapctl --config config.yaml capture-now
	$(BIN)/trapctl --config config.yaml count --annotate desk/annotated \
		"$$(ls desk/trap/photos/*/*-catch-* | tail -n 1)"
	rm -rf desk/season
	$(BIN)/trapctl simulate --days 34 --seed 3 --output desk/season

office-demo: PROGRAMS = mosquitto $(FOR_PDF)
office-demo: $(VENV)/.office programs
	$(BIN)/trapctl office demo

test: $(VENV)/.dev programs
	$(BIN)/pytest -n 2 -m 'not long and not slow and not board' $(TESTS)

# The device's tests run as JetPack 6 has them: Python 3.10, numpy 1.26, and no torch.
NOT_ON_DEVICE := tests/dashboard tests/trapnet tests/system/test_installing.py
test-all: test lint .venv-jetpack/.ready
	$(BIN)/pytest -n 2 --dist worksteal -m 'long and not slow and not board' $(NOT_ON_DEVICE)
	.venv-jetpack/bin/pytest -n 2 --dist worksteal $(addprefix --ignore ,$(NOT_ON_DEVICE))

test-slow: $(VENV)/.dev
	$(BIN)/pytest -m slow

# It needs root and micromamba, and keeps its downloads in .boards.
test-boards: PROGRAMS = debootstrap libc6-arm64-cross libstdc++6-arm64-cross \
	qemu-system-x86 qemu-user
test-boards: $(VENV)/.dev programs
	$(SUDO) env PATH="$$PATH" $(BIN)/pytest -m board $(or $(TESTS),tests/boards)

lint: $(VENV)/.dev programs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	shellcheck deploy/*.sh deploy/*trapctl .ci/*

bench: $(VENV)/.device .venv-peers/.ready
	$(BIN)/python benchmarks/speed.py --peers .venv-peers/bin/python

programs:
	@dpkg -s $(PROGRAMS) >/dev/null 2>&1 || { $(SUDO) apt-get update && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(PROGRAMS); }

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.device: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet -e .
	touch $@

$(VENV)/.office: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet -e '.[office]'
	touch $@ $(VENV)/.device

$(VENV)/.dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet -e '.[office,train,test,dev]'
	touch $@ $(VENV)/.device $(VENV)/.office

.venv-jetpack/.ready: setup.cfg deploy/jetpack6.txt
	"$$(.ci/python310)" -m venv .venv-jetpack
	.venv-jetpack/bin/pip install --quiet --constraint deploy/jetpack6.txt -e '.[test]'
	.venv-jetpack/bin/python -c 'import numpy; assert numpy.__version__.startswith("1.26")'
	touch $@

.venv-peers/.ready: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r $<
	touch $@
