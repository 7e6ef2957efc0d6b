# The short way to build, try and test Perdure. CMake does the work: see docs/building.md.

BUILD  ?= build
PREFIX ?= /usr/local
DEB_DIR ?= $(BUILD)
JOBS   ?= $(shell nproc)
COMPILER ?= ON
CLANG  ?= clang-19
CLANGXX ?= $(subst clang,clang++,$(CLANG))
CLANG_TIDY ?= clang-tidy-22
ANALYZER_STEPS ?= 0
export CLANG CLANGXX CLANG_TIDY JOBS ANALYZER_STEPS
export CMAKE_GENERATOR ?= Ninja

need      = @scripts/packages.sh
configure = cmake -S . --log-level=WARNING -DPERDURE_JOIN_UNITS=ON $(if $(WERROR),-DPERDURE_WERROR=$(WERROR)) $(CMAKE_ARGS)
compile   = scripts/with-fast-malloc.sh cmake --build $(1) --parallel $(JOBS)
run_tests = ctest --test-dir $(1) --parallel $(JOBS) --output-on-failure --no-tests=error

has_compiler = $(filter-out OFF,$(COMPILER))
with_server = -DPERDURE_BUILD_SERVER=ON -DPERDURE_BUILD_REPLICA=ON
with_trace = -DPERDURE_BUILD_TRACE=ON
with_compiler = -DPERDURE_BUILD_COMPILER=ON
python_env = $(abspath $(BUILD))/python-env
with_python = -DPERDURE_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(python_env)/bin/python
everything = $(with_server) $(with_trace) $(with_compiler) $(with_python) -DPERDURE_BUILD_TESTS=ON -DPERDURE_BUILD_BENCH=ON
with_clang = -DCMAKE_C_COMPILER=$(CLANG) -DCMAKE_CXX_COMPILER=$(CLANGXX)
sanitized  = $(with_clang) $(with_server) $(with_trace) -DPERDURE_BUILD_TESTS=ON -DCMAKE_BUILD_TYPE=Debug \
             -DCMAKE_C_FLAGS_DEBUG='-O1 -g1' -DCMAKE_CXX_FLAGS_DEBUG='-O1 -g1'
in_asan = $(sanitized) -DPERDURE_SANITIZE=address,undefined -DPERDURE_BUILD_FUZZERS=ON
in_tsan = $(sanitized) -DPERDURE_SANITIZE=thread
concurrent = containers heap transactions cache server
concurrent_labels = $(subst $() ,|,$(concurrent))
# Sweeps that a sanitizer slows tenfold. `make test` runs them without one, and `make test-long` with each.
slow_in_asan = ^ServerCrash\.NoPowerCut
slow_eviction = ^MemoryLimit\.(Holds|Large|Oldest|ItemsThat|HeapStays)|^EngineMemory\.FullHeap
slow_in_tsan = $(slow_in_asan)|$(slow_eviction)|/AnyMapTest\.|/MapModelTest\..*(verify_writes|=word)
time_limit = --timeout 300

.PHONY: all demo demo-cluster test test-long bench bench-lint install deb lint format clean help test-build asan-build python-env
# The targets share a build folder, and each one runs JOBS jobs by itself.
.NOTPARALLEL:

all: ## Build the libraries, the perdure command and, unless COMPILER=OFF, perdure-cc and perdure lint
	$(need) core server trace $(if $(has_compiler),compiler)
	$(configure) -B $(BUILD) $(with_server) $(with_trace) -DPERDURE_BUILD_COMPILER=$(COMPILER)
	$(call compile,$(BUILD)) --target perdure_shared perdure_static perdure_replica_shared perdure_cli \
	  $(if $(has_compiler),perdure_passes perdure_lint)

demo: ## Watch a heap survive SIGKILL
	$(need) core demo
	$(configure) -B $(BUILD)
	$(call compile,$(BUILD)) --target perdure_demo
	cd $(BUILD) && ./perdure_demo

demo-cluster: ## Watch a cluster of three survive the SIGKILL of its leader
	$(need) core server
	$(configure) -B $(BUILD) $(with_server)
	$(call compile,$(BUILD)) --target perdure_demo_cluster
	cd $(BUILD) && ./perdure_demo_cluster

test: test-build ## Run all tests, then the concurrent ones under sanitizers, and the fuzzers briefly
	$(call run_tests,$(BUILD)) $(time_limit)
	$(configure) -B $(BUILD)/asan $(in_asan) -DPERDURE_BUILD_REPLICA=OFF
	$(call compile,$(BUILD)/asan) --target $(concurrent:=_test) tests/fuzz/all
	$(call run_tests,$(BUILD)/asan) $(time_limit) --label-regex '^($(concurrent_labels)|fuzz)$$' --exclude-regex '$(slow_in_asan)'
	$(configure) -B $(BUILD)/tsan $(in_tsan) -DPERDURE_BUILD_REPLICA=OFF -DPERDURE_BUILD_TRACE=OFF
	$(call compile,$(BUILD)/tsan) --target $(concurrent:=_test)
	$(call run_tests,$(BUILD)/tsan) $(time_limit) --label-regex '^($(concurrent_labels))$$' --exclude-regex '$(slow_in_tsan)'

long_parts = test-arm64 test-asan test-tsan test-sweeps test-fuzz test-installs lint-deep
.PHONY: $(long_parts)
test-long: $(long_parts) ## Run the seven slow targets below, one after another

test-asan: asan-build ## Run all tests under ASan and UBSan
	$(call run_tests,$(BUILD)/asan) --label-exclude '^fuzz$$'

test-tsan: ## Run all tests under TSan
	$(need) core server trace demo test sanitizers
	$(configure) -B $(BUILD)/tsan $(in_tsan)
	$(call compile,$(BUILD)/tsan)
	$(call run_tests,$(BUILD)/tsan)

test-sweeps: test-build ## Run all tests with their widest sweeps
	PERDURE_TEST_LONG=1 $(call run_tests,$(BUILD))

test-fuzz: asan-build ## Run the fuzzers a hundred times as long
	PERDURE_TEST_LONG=1 $(call run_tests,$(BUILD)/asan) --label-regex '^fuzz$$'

test-installs: ## Run the main job from a .deb, make install, FetchContent, a wheel and pip; takes WAYS
	$(need) core python installs
	BUILD="$(BUILD)" scripts/check-installs.sh $(WAYS)

lint-deep: ## Run lint with clang's static analyzer
	$(MAKE) lint ANALYZER_STEPS=45000

arm64_tests = base medium log track heap engine containers transactions incll
test-arm64: ## Cross-compile the library and its core tests for arm64, and run them under qemu-user
	$(need) core arm64
	scripts/arm64-libraries.sh $(BUILD)/arm64/libraries
	$(configure) -B $(BUILD)/arm64 --toolchain $(CURDIR)/cmake/Arm64.cmake \
	  -DCMAKE_FIND_ROOT_PATH=$(abspath $(BUILD))/arm64/libraries -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
	  -DPERDURE_BUILD_TOOLS=OFF -DPERDURE_BUILD_TESTS=ON
	$(call compile,$(BUILD)/arm64) --target $(arm64_tests:=_test)
	$(call run_tests,$(BUILD)/arm64) $(time_limit) --label-regex '^($(subst $() ,|,$(arm64_tests)))$$'

python-env:
	$(need) python
	scripts/python-env.sh $(python_env)

test-build: python-env
	$(need) core server trace compiler demo test bench sanitizers
	$(configure) -B $(BUILD) $(everything)
	$(call compile,$(BUILD))

asan-build:
	$(need) core server trace demo test sanitizers
	$(configure) -B $(BUILD)/asan $(in_asan)
	$(call compile,$(BUILD)/asan)

adios2_library = $(BUILD)/adios2/adios2/libadios2_c.so
$(adios2_library): | python-env
	$(python_env)/bin/python -m pip install --quiet --no-deps --target $(BUILD)/adios2 'adios2>=2.10,<3'

bench: $(adios2_library) ## Measure Perdure beside its peers; takes BENCH_ARGS
	$(need) core server trace compiler bench etcd
	$(configure) -B $(BUILD) $(with_server) $(with_trace) $(with_compiler) -DPERDURE_BUILD_BENCH=ON
	$(call compile,$(BUILD)) --target perdure_bench
	$(BUILD)/perdure_bench --adios2-library $(adios2_library) $(BENCH_ARGS)

bench-lint: all ## Measure perdure lint: false alarms, planted bugs and time
	$(need) bench python
	python3 -B bench/lint/measure.py $(BUILD)/perdure $(BENCH_ARGS)

install: all ## Install under PREFIX, staged in DESTDIR if that is set
	DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(PREFIX:~/%=$(HOME)/%)"
	@if [ "$(DESTDIR)$(PREFIX)" = /usr/local ] && [ "$$(id -u)" = 0 ]; then PATH="$$PATH:/sbin" ldconfig; fi

deb: all ## Make a Debian package in DEB_DIR, by default the build folder
	$(need) deb
	cpack --config $(BUILD)/CPackConfig.cmake -B "$(DEB_DIR)"

# This folder gives clang-tidy the commands for all code. Only its precompiled headers are built, which takes
# the clang of clang-tidy's own version.
# It takes the passes' headers from that LLVM too, which shows that they still compile there.
# Its name matters: only under that one does clang's analyzer look into the files that a unit includes.
lint_folder = $(BUILD)/lint/UnifiedSources
lint: python-env ## Check all code with clang-format, clang-tidy, ruff and mypy
	$(need) core server trace test bench sanitizers lint
	$(configure) --fresh -B $(lint_folder) $(everything) -DPERDURE_BUILD_FUZZERS=ON \
	  -DPERDURE_LLVM_CONFIG=$(subst clang-tidy,llvm-config,$(CLANG_TIDY)) \
	  -DCMAKE_C_COMPILER=$(subst clang-tidy,clang,$(CLANG_TIDY)) \
	  -DCMAKE_CXX_COMPILER=$(subst clang-tidy,clang++,$(CLANG_TIDY))
	$(call compile,$(lint_folder)) --target perdure_precompiled
	scripts/with-fast-malloc.sh scripts/lint.sh check $(lint_folder) $(python_env)

format: python-env ## Reformat all code in place
	$(need) format
	scripts/lint.sh format $(python_env)

clean: ## Remove the build folder
	@if [ -e "$(BUILD)/CMakeLists.txt" ]; then echo "BUILD=$(BUILD) holds source code" >&2; exit 2; fi
	rm -rf "$(BUILD)"

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14
