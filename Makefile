# The front door. Each target installs what it needs, and says what.
#   CUDA=OFF  builds without CUDA;  CUDA=ON  insists on it

CUDA ?= AUTO
WERROR ?= OFF
FASHION_MNIST ?= /usr/share/datasets/fashion-mnist
export FASHION_MNIST

BUILD_PACKAGES := g++ cmake ninja-build ccache libdnnl-dev libfmt-dev libcli11-dev \
  libtomlplusplus-dev nlohmann-json3-dev libjpeg-dev libpng-dev libtiff-dev libwebp-dev \
  zlib1g-dev libdeflate-dev libopenmpi-dev openmpi-bin libprotozero-dev
TEST_PACKAGES := libgtest-dev libgmock-dev librapidcheck-dev libonnx-testdata \
  dataset-fashion-mnist
LINT_PACKAGES := clang-format-19 clang-tidy-19 libomp-19-dev

install := scripts/install-packages
configure := cmake --preset default --log-level=WARNING -DCONVOY_CUDA=$(CUDA) -DCONVOY_WERROR=$(WERROR)
convoy := build/bin/convoy
venv := .venv/bin
cxx_files = $(shell find include src cli examples tests -regex '.*\.\(cpp\|hpp\|cu\|cuh\)')

.PHONY: all demo configure-tests build-tests test test-gpu test-sanitize test-peer bench lint format clean

all:
	@$(install) $(BUILD_PACKAGES)
	$(configure) -DCONVOY_TESTS=OFF
	cmake --build --preset default

demo: all
	@$(install) dataset-fashion-mnist
	$(convoy) train $(FASHION_MNIST) --recipe recipes/fashion-mnist.toml -o build/demo.safetensors
	@echo "The first test pictures, with their two likeliest classes:"
	@cd $(FASHION_MNIST) && "$(CURDIR)/$(convoy)" predict "$(CURDIR)/build/demo.safetensors" \
	  t10k-images-idx3-ubyte.gz --top 2 > "$(CURDIR)/build/demo.tsv"
	@head -n 8 build/demo.tsv

configure-tests:
	@$(install) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	$(configure) -DCONVOY_TESTS=ON

build-tests: configure-tests
	cmake --build --preset default

test: build-tests .venv/dev
	ctest --test-dir build --output-on-failure
	$(venv)/pytest -q tests/cli

test-gpu: export CONVOY_REQUIRE_GPU = 1
test-gpu: build-tests .venv/dev
	$(convoy) bench mlp --infer --device cuda
	ctest --test-dir build --output-on-failure --tests-regex gpu
	$(venv)/pytest -q tests/cli -k cuda

test-sanitize: .venv/dev
	@$(install) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	cmake --preset sanitize --log-level=WARNING
	cmake --build --preset sanitize
	ctest --test-dir build-sanitize --output-on-failure --tests-regex cpu
	CONVOY_BUILD=build-sanitize $(venv)/pytest -q tests/cli -k 'not fashion_mnist'

test-peer: build-tests .venv/dev .venv/peer
	$(venv)/pytest -q -s tests/peer

bench: all .venv/dev .venv/peer
	$(venv)/python bench/compare.py

lint: configure-tests .venv/dev
	@$(install) $(LINT_PACKAGES)
	@clang-format-19 --dry-run --Werror $(cxx_files)
	$(venv)/python scripts/tidy.py build
	$(venv)/ruff check
	$(venv)/ruff format --check
	$(venv)/mypy

format: .venv/dev
	@$(install) $(LINT_PACKAGES)
	@clang-format-19 -i $(cxx_files)
	$(venv)/ruff format

clean:
	rm -rf build build-*

$(venv)/python:
	@$(install) python3-venv
	python3 -m venv .venv

.venv/%: requirements-%.txt | $(venv)/python
	$(venv)/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
