# Suites that take too long, or install too much, for every run.

suite_hosts() {
  start_tests test hosts
  run_pytest tests/hosts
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
