# Suites that take too long, or install too much, for every run.

# need_environment NAME VARIABLE: unless it is set, points VARIABLE at the interpreter of
# .venv-NAME, for the pins of requirements/NAME.txt that conflict with the others.
need_environment() {
  [[ -z ${!2:-} ]] || return 0
  local venv=$root/.venv-$1
  export "$2=$venv/bin/python"
  has_requirements "${!2}" pinned "requirements/$1.txt" && return
  need_packages python3-venv
  say "installing requirements/$1.txt into $venv"
  "$python" -m venv "$venv"
  "${!2}" -m pip install --quiet --disable-pip-version-check --requirement "requirements/$1.txt"
}

# Only conda-forge has ONNX Runtime's headers; the tests that need them skip without.
want_onnxruntime_headers() {
  [[ -z ${OPDOCK_ONNXRUNTIME_PREFIX:-} ]] || return 0
  export OPDOCK_ONNXRUNTIME_PREFIX=$root/.deps/onnxruntime
  if [[ ! -d $OPDOCK_ONNXRUNTIME_PREFIX/include ]] && has micromamba; then
    micromamba create --quiet --yes --prefix "$OPDOCK_ONNXRUNTIME_PREFIX" --channel conda-forge \
      onnxruntime-cpp=1.24.2 || say "could not install onnxruntime-cpp"
  fi
}

# A second release for the same build, in a folder that goes first on the import path.
need_newer_torch() {
  : "${OPDOCK_NEWER_TORCH:=$root/.deps/newer-torch}"
  if ! PYTHONPATH=$OPDOCK_NEWER_TORCH has_requirements "$python" pinned requirements/newer_torch.txt; then
    say "installing requirements/newer_torch.txt into $OPDOCK_NEWER_TORCH"
    "$python" -m pip install --quiet --disable-pip-version-check --upgrade \
      --target "$OPDOCK_NEWER_TORCH" --requirement requirements/newer_torch.txt
  fi
}

suite_hosts() {
  start_tests test hosts
  need_environment mindspore OPDOCK_MINDSPORE_PYTHON
  want_onnxruntime_headers
  run_pytest tests/hosts --ignore tests/hosts/test_mindspore.py
  python=$OPDOCK_MINDSPORE_PYTHON run_pytest tests/hosts/test_mindspore.py \
    --junitxml="$reports/mindspore.xml"
  need_newer_torch
  PYTHONPATH=$OPDOCK_NEWER_TORCH run_pytest tests/hosts/test_torch*.py \
    --junitxml="$reports/newer_torch.xml"
  finish_tests
}

# Takes about 9 GiB of memory.
suite_slow() {
  start_tests test
  step "$tree/tests/bin/guarantees_test" --gtest_filter='Slow.*' --gtest_output="xml:$reports/"
  run_pytest -m slow
  finish_tests
}

suite_math() {
  need_toolchain libgmock-dev
  configure OPDOCK_TESTS=ON
  compile check_every_float
}

suite_wheel() {
  need_packages git python3-venv
  need_toolchain
  need_python test
  clear_reports
  run_pytest tests/wheel/check_wheel.py
  finish_tests
}
