# Each target installs what it needs. CONTRIBUTING.md says what they do.

JOBS ?= $(shell nproc)
export LAMELLA_DATA ?= $(abspath ../shared/data)

CXX_FILES = $(shell find include src tests tools bench examples -name '*.cc' -o -name '*.h' -o -name '*.c')
VENV = build/venv
PEERS = build/peers

# $(call build,FOLDER,CMAKE OPTIONS,TARGETS)
build = cmake -B $(1) $(if $(wildcard $(1)/CMakeCache.txt),,-G Ninja) --log-level=WARNING $(2) && \
        cmake --build $(1) -j $(JOBS) $(if $(3),--target $(3))
# Only .ci/run turns warnings into errors, so that `demo` and `test` share their object files.
WERROR ?= OFF
DEVELOP = -DLAMELLA_DEVELOP=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=$(WERROR)
PYTHON = -DLAMELLA_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python
ASAN = address,undefined
TSAN = thread
sanitized = $(DEVELOP) -DLAMELLA_SANITIZE=$($(1)) -DCMAKE_CXX_FLAGS_RELEASE='-O1 -g1'
CTEST = ctest -j $(JOBS) --output-on-failure --no-tests=error --test-dir

# $(call tidy,FILES,OPTIONS). Version 22 passes over system headers, which makes it five times as fast.
tidy = printf '%s\n' $(filter %.cc,$(1)) | xargs -t -P $(JOBS) -n 1 clang-tidy-22 -p build/lint --quiet $(2)

.PHONY: demo test sanitize lint format docs check-all check-libsvm check-wheel check-report check-shipping \
        fuzz models wheel deb bench clean develop
.NOTPARALLEL:

demo:
	@scripts/install-packages build
	$(call build,build,,lamella_program)
	build/lamella train examples/penguins.csv --target species -o build/penguins.lamella
	build/lamella predict build/penguins.lamella examples/penguins.csv --keep species -o build/predictions.csv
	head -n 4 build/predictions.csv

$(VENV)/ready: scripts/requirements.txt
	@scripts/install-packages develop
	/usr/bin/python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r $<
	touch $@

develop: $(VENV)/ready
	@scripts/install-packages develop
	$(call build,build,$(DEVELOP) $(PYTHON))

test: develop
	$(CTEST) build

sanitize:
	@scripts/install-packages develop
	$(call build,build/asan,$(call sanitized,ASAN),unit_tests lamella_program)
	$(CTEST) build/asan -E '^(install|project|real_data|classics|python_.*)$$'

# The analyser takes the flags of utf8proc for values outside their enum.
NO_ENUM_CASTS = ,-clang-analyzer-optin.core.EnumCastOutOfRange
# Python is not built with ASan, and frees little when it exits.
UNDER_ASAN = ASAN_OPTIONS=detect_leaks=0 \
             LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)"
check-all: test lint sanitize check-libsvm check-wheel check-report check-shipping fuzz
	@$(call tidy,$(filter src/%,$(CXX_FILES)),--checks='clang-analyzer-*$(NO_ENUM_CASTS)')
	LAMELLA_EFFORT=30 $(CTEST) build/asan -R '^real_data$$|ForAny|ReadsBackWhatTheWriter'
	$(call build,build/asan,$(PYTHON),_core)
	$(UNDER_ASAN) $(CTEST) build/asan -R '^python_(inputs|files)$$'
	$(call build,build/tsan,$(call sanitized,TSAN),unit_tests)
	$(CTEST) build/tsan -R 'ThreadPool|WorkQueue|Monitor|Balancer|Threads|ReadsBackWhatTheWriter|Stream|Shares|SameAlone|Cancelled|Search'

check-libsvm: develop $(PEERS)/libsvm
	$(PEERS)/libsvm/bin/python -B -m pytest -q -rs -p no:cacheprovider tests/cli/test_against_libsvm.py

check-report: develop $(PEERS)/browser
	@scripts/install-packages browser
	$(PEERS)/browser/bin/python -B -m pytest -q -p no:cacheprovider tests/cli/test_browser.py

check-shipping: develop deb
	@scripts/install-packages ship
	PYTHONPATH=build/python $(VENV)/bin/python -B -m pytest -q -rsP -p no:cacheprovider tests/python/check_shipping.py

deb:
	@scripts/install-packages deb
	$(call build,build,,lamella_program lamella_c)
	cd build && cpack

wheel: $(VENV)/ready
	$(VENV)/bin/pip wheel --no-deps --wheel-dir build/wheel .

check-wheel: $(VENV)/ready $(PEERS)/openblas
	$(VENV)/bin/python -B -m pytest -q -rP -p no:cacheprovider tests/test_wheel.py

FUZZ = fuzzer-no-link,address,undefined
FUZZ_SECONDS ?= 30
FUZZERS = $(patsubst tests/fuzz/%.cc,fuzz_%,$(wildcard tests/fuzz/*.cc))
fuzz: develop
	@scripts/install-packages fuzz
	$(call build,build/fuzz,$(call sanitized,FUZZ) -DCMAKE_CXX_COMPILER=clang++-22,$(FUZZERS))
	tests/fuzz/run build/fuzz/tests/fuzz build/lamella $(FUZZ_SECONDS)

models: develop
	PYTHONPATH=build/python $(VENV)/bin/python -B tests/test_saved_models.py

# clang-tidy cannot read GCC's precompiled headers, so it has a build folder of its own.
lint: $(VENV)/ready
	@scripts/install-packages lint
	cmake -B build/lint -G Ninja --log-level=WARNING $(DEVELOP) $(PYTHON) -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON \
	      -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
	@clang-format --dry-run --Werror $(CXX_FILES)
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy python/lamella bench tools
	$(VENV)/bin/mypy examples/classics
	@$(call tidy,$(CXX_FILES))

format: $(VENV)/ready
	@scripts/install-packages lint
	@clang-format -i $(CXX_FILES)
	$(VENV)/bin/ruff format

docs: develop
	build/tools/option_reference > docs/options.md
	PYTHONPATH=build/python $(VENV)/bin/python -B tools/parameter_stubs.py > python/lamella/_declared.pyi

CONDA = micromamba create --yes --quiet --override-channels -c conda-forge -p $(abspath $@) python=3.12
$(PEERS)/openblas:
	$(CONDA) 'pytorch=*=cpu_generic*' 'libblas=*=*openblas' pandas pyarrow scikit-learn
$(PEERS)/mkl:
	$(CONDA) 'pytorch=*=cpu_mkl*' numpy
$(PEERS)/libsvm:
	$(CONDA) libsvm=337 numpy pytest
$(PEERS)/onedal:
	$(CONDA) scikit-learn-intelex scikit-learn
$(PEERS)/boosted:
	/usr/bin/python3 -m venv $@
	$@/bin/pip install --quiet catboost lightgbm ngboost pandas scikit-learn
$(PEERS)/browser:
	/usr/bin/python3 -m venv $@
	$@/bin/pip install --quiet playwright pytest
$(PEERS)/pygrnn:
	/usr/bin/python3 -m venv $@
	$@/bin/pip install --quiet pygrnn
$(PEERS)/vw:
	/usr/bin/python3 -m venv $@
	$@/bin/pip install --quiet vowpalwabbit
$(PEERS)/onnxruntime:
	/usr/bin/python3 -m venv $@
	$@/bin/pip install --quiet onnxruntime
$(PEERS)/statsforecast:
	/usr/bin/python3 -m venv $@
	$@/bin/pip install --quiet statsforecast scikit-learn

# SECTIONS picks among epochs, tied, cells, forecasts, svm, svm-large, pnn, linear, streams,
# reading, footprint, exports, scaling, tables, recipe, images, intervals, likelihood, deviance,
# monotone, tune, grid, python and cluster.
bench: develop $(addprefix $(PEERS)/,openblas mkl libsvm onedal pygrnn vw boosted statsforecast onnxruntime)
	@scripts/install-packages bench
	$(PEERS)/openblas/bin/python bench/run.py --build build --peers $(PEERS) $(SECTIONS)

clean:
	rm -rf build
