# The front door. Each target installs what it needs, and says what.
#   CUDA=OFF  builds without CUDA;  CUDA=ON  insists on it

CUDA ?= AUTO
WERROR ?= OFF
FUZZ_SECONDS ?= 300
FASHION_MNIST ?= /usr/share/datasets/fashion-mnist
export FASHION_MNIST

BUILD_PACKAGES := g++ cmake ninja-build ccache libdnnl-dev libfmt-dev libcli11-dev \
  libtomlplusplus-dev nlohmann-json3-dev libjpeg-dev libpng-dev libtiff-dev libwebp-dev \
  zlib1g-dev libdeflate-dev libutf8proc-dev libzip-dev libopenmpi-dev openmpi-bin libprotozero-dev \
  libyaml-cpp-dev libpugixml-dev libssl-dev libcurl4-openssl-dev ca-certificates
# Debian 12 has libheif's codecs built in.
BUILD_PACKAGES += libgif-dev libheif-dev optional:libheif-plugin-libde265 optional:libheif-plugin-dav1d
# The command runs it for videos.
BUILD_PACKAGES += ffmpeg
TEST_PACKAGES := libgtest-dev libgmock-dev librapidcheck-dev libonnx-testdata \
  dataset-fashion-mnist python3-dev pkgconf elixir erlang-dev erlang-inets erlang-ssl \
  optional:libheif-plugin-x265 optional:libheif-plugin-aomenc
CLANG_PACKAGES := clang-19 libclang-rt-19-dev libomp-19-dev llvm-19
LINT_PACKAGES := clang-format-19 clang-tidy-19 libomp-19-dev

install := scripts/install-packages
configure := cmake --preset default --log-level=WARNING -DCONVOY_CUDA=$(CUDA) -DCONVOY_WERROR=$(WERROR)
convoy := build/bin/convoy
venv := .venv/bin
cxx_files = $(shell find include src cli bindings examples tests -regex '.*\.\(c\|h\|cpp\|hpp\|cu\|cuh\)')
mix := cd bindings/elixir && CMAKE_PREFIX_PATH="$(CURDIR)/build" MIX_BUILD_ROOT="$(CURDIR)/build/elixir" \
  ELIXIR_ERL_OPTIONS=+fnu mix
# With these, ccache serves the wheel's build from the preset's.
cached := CXX="$${CXX:-c++}" CCACHE_BASEDIR="$(CURDIR)" CMAKE_CXX_COMPILER_LAUNCHER=ccache \
  CMAKE_CUDA_COMPILER_LAUNCHER=ccache
with_tests := -DCONVOY_TESTS=ON -DCONVOY_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(venv)/python"

.PHONY: all demo packages wheel configure-tests build-tests test test-gpu test-sanitize test-peer \
  test-races test-packages test-oldest-cuda fuzz bench stubs lint format clean

all:
	@$(install) $(BUILD_PACKAGES)
	$(configure) -DCONVOY_TESTS=OFF -DCONVOY_PYTHON=OFF
	cmake --build --preset default

demo: all
	@$(install) dataset-fashion-mnist
	$(convoy) train $(FASHION_MNIST) --recipe recipes/fashion-mnist.toml -o build/demo.safetensors
	@echo "The first test pictures, with their two likeliest classes:"
	@cd $(FASHION_MNIST) && "$(CURDIR)/$(convoy)" predict "$(CURDIR)/build/demo.safetensors" \
	  t10k-images-idx3-ubyte.gz --top 2 > "$(CURDIR)/build/demo.tsv"
	@head -n 8 build/demo.tsv

packages: all
	@$(install) dpkg-dev file
	cpack --config build/CPackConfig.cmake

# auditwheel copies in every library that the wheel needs, but NVIDIA's and libjbig, which is under
# the GPL. Only on a system without apt does libtiff still ask for that.
wheel: .venv/dev .venv/wheel
	@$(install) $(BUILD_PACKAGES) python3-dev dpkg-dev
	scripts/build-libtiff build-wheel/tiff
	rm -rf build-wheel/plain
	$(cached) $(venv)/pip wheel --disable-pip-version-check --no-build-isolation --no-deps --wheel-dir build-wheel/plain \
	  --config-settings cmake.define.CONVOY_CUDA=$(CUDA) --config-settings cmake.define.CONVOY_WERROR=$(WERROR) .
	PATH="$(CURDIR)/$(venv):$$PATH" AUDITWHEEL_LD_LIBRARY_PATH="$(CURDIR)/build-wheel/tiff/lib" \
	  auditwheel repair --exclude 'libcublas*' --exclude 'libcudnn*' --exclude 'libjbig*' \
	  --wheel-dir dist build-wheel/plain/*.whl

configure-tests: .venv/dev
	@$(install) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	$(configure) $(with_tests)

build-tests: configure-tests
	cmake --build --preset default

test: build-tests
	ctest --test-dir build --output-on-failure
	$(venv)/pytest -q tests/cli tests/install tests/python
	$(mix) test

test-gpu: export CONVOY_REQUIRE_GPU = 1
test-gpu: build-tests
	$(convoy) bench mlp --infer --device cuda
	ctest --test-dir build --output-on-failure --tests-regex gpu
	$(venv)/pytest -q tests/cli tests/python -k cuda

test-sanitize: .venv/dev
	@$(install) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	cmake --preset sanitize --log-level=WARNING
	cmake --build --preset sanitize
	ctest --test-dir build-sanitize --output-on-failure --tests-regex cpu
	CONVOY_BUILD=build-sanitize $(venv)/pytest -q tests/cli -k 'not fashion_mnist' -m 'not unsanitized'

# ThreadSanitizer understands Clang's OpenMP, through Archer, and not GCC's.
test-races: export OMP_TOOL_LIBRARIES = /usr/lib/llvm-19/lib/libarcher.so
test-races:
	@$(install) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(CLANG_PACKAGES)
	cmake --preset races --log-level=WARNING
	cmake --build build-races --target convoy_race_tests
	TSAN_OPTIONS=ignore_noninstrumented_modules=1:halt_on_error=1 build-races/bin/convoy_race_tests --gtest_brief=1

fuzz: .venv/dev
	@$(install) $(BUILD_PACKAGES) $(CLANG_PACKAGES) libonnx-testdata
	cmake --preset fuzz --log-level=WARNING
	cmake --build build-fuzz --target convoy_fuzzer
	PYTHONPATH=tests/support $(venv)/python tests/fuzz/run.py build-fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

test-peer: build-tests .venv/peer
	$(venv)/pytest -q -s tests/peer

test-packages: packages wheel
	@$(install) $(TEST_PACKAGES) git
	$(venv)/pytest -q tests/packages

# Compiles the CUDA code with the oldest toolkit and cuDNN that cmake/DetectCuda.cmake accepts.
oldest := build-oldest-cuda
test-oldest-cuda: $(oldest)/toolkit/bin/nvcc $(oldest)/nvidia/cudnn
	@$(install) $(BUILD_PACKAGES)
	cmake --preset default -B $(oldest) --log-level=WARNING -DCONVOY_CUDA=ON -DCONVOY_WERROR=ON \
	  -DCONVOY_TESTS=OFF -DCONVOY_MPI=OFF -DCMAKE_CUDA_COMPILER="$(CURDIR)/$(oldest)/toolkit/bin/nvcc" \
	  -DCUDNN_INCLUDE_DIR="$(CURDIR)/$(oldest)/nvidia/cudnn/include" \
	  -DCUDNN_LIBRARY="$(CURDIR)/$(oldest)/nvidia/cudnn/lib/libcudnn.so.9"
	cmake --build $(oldest) --target convoy_cuda

$(oldest)/toolkit/bin/nvcc:
	@command -v micromamba >/dev/null || { echo "This needs micromamba, to fetch CUDA from conda-forge." >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(oldest)/toolkit" --override-channels --channel conda-forge \
	  cuda-version=12.4 cuda-nvcc-impl cuda-cudart-static libcublas-dev

$(oldest)/nvidia/cudnn: | $(venv)/python
	$(venv)/pip install --quiet --disable-pip-version-check --no-deps --target $(oldest) nvidia-cudnn-cu12==9.0.0.312

bench: all .venv/dev .venv/peer
	$(venv)/python bench/compare.py

stubs: build-tests
	PYTHONPATH=build/python $(venv)/python -m nanobind.stubgen --quiet --recursive --include-private \
	  --module convoy._core --output-dir bindings/python/convoy

lint: configure-tests
	@$(install) $(LINT_PACKAGES)
	@clang-format-19 --dry-run --Werror $(cxx_files)
	$(venv)/python scripts/tidy.py build
	$(venv)/python scripts/check_layers.py
	$(venv)/ruff check
	$(venv)/ruff format --check
	$(venv)/mypy
	$(mix) format --check-formatted

format: .venv/dev
	@$(install) $(LINT_PACKAGES) elixir
	@clang-format-19 -i $(cxx_files)
	$(venv)/ruff format
	$(mix) format

clean:
	rm -rf build build-* dist

$(venv)/python:
	@$(install) python3-venv
	python3 -m venv .venv

.venv/%: requirements-%.txt | $(venv)/python
	$(venv)/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
