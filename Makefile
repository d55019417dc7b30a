PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
TRAINING := .venv/.training
CLASSIFYING := .venv/.classifying

.PHONY: setup demo test lint samples picture cli-docs wheel-check setup-training setup-classify labels train folds accuracy ablation troubles views paper bench-solver bench bench-recording bench-day bench-query bench-live

setup: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/python -m compileall -q niidmsl_cli
	touch $@

demo: $(READY)
	$(BIN)/niidmsl bgsub --views sample_videos/cam1.mp4 sample_videos/cam2.mp4 sample_videos/cam3.mp4 \
		--truth $(addprefix sample_videos/truth/,cam1.mkv cam2.mkv cam3.mkv) -o demo_niidmsl --overwrite

test: $(READY)
	$(BIN)/pytest -q --numprocesses logical --maxprocesses 4 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

samples: $(READY)
	$(BIN)/python -m sample_videos.generator

picture: demo
	$(BIN)/python -m sample_videos.picture demo_niidmsl docs/example.jpg

cli-docs: $(READY)
	$(BIN)/python -m tests.cli.reference

wheel-check: $(READY)
	UV=$(CURDIR)/$(BIN)/uv sh tests/check_install.sh $(CURDIR)/$(BIN)/python

$(TRAINING): $(READY)
	$(BIN)/pip install --quiet --editable ".[train]"
	touch $@

setup-training: $(TRAINING)

$(CLASSIFYING): $(READY)
	$(BIN)/pip install --quiet --editable ".[classify]"
	touch $@

setup-classify: $(CLASSIFYING)

# Frames that have been labelled before are kept.
labels: $(CLASSIFYING)
	$(BIN)/python -m training.labelling

train: $(TRAINING) labels
	$(BIN)/python -m training $(ARGS)

# The weights that `accuracy` and `ablation` score with.
folds: $(TRAINING) labels
	$(BIN)/python -m training --folds 0 1 2 $(ARGS)

# For example: make accuracy ARGS="--rank 3 --copies flipped". ARGS=--help lists the options.
accuracy: $(READY)
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

ablation: $(READY)
	$(BIN)/python -m benchmarks.ablation $(ARGS)

troubles: $(READY)
	$(BIN)/python -m benchmarks.troubles $(ARGS)

views: $(READY)
	$(BIN)/python -m benchmarks.views $(ARGS)

paper: $(READY)
	$(BIN)/python -m benchmarks.paper --data ../shared/data $(ARGS)

bench-solver: $(READY)
	$(BIN)/python -m benchmarks.solver $(ARGS)

bench-recording: $(READY)
	$(BIN)/python -m benchmarks.recording $(ARGS)

# One or more cases: make bench CASES="quiet highway"
bench: $(READY)
	$(BIN)/python -m benchmarks.speed $(CASES)

bench-day: $(READY)
	$(BIN)/python -m benchmarks.day $(ARGS)

bench-query: $(READY)
	$(BIN)/python -m benchmarks.query $(CASES)

bench-live: $(READY)
	$(BIN)/python -m benchmarks.live
