# Suites that need a card.

suite_cuda() {
  export OPDOCK_REQUIRE_DEVICE=cuda
  start_tests test
  run_ctest --label-regex cuda
  run_pytest -k cuda
  sanitize_cuda memcheck CusSquare "[1,4,9,16,25]" --grad
  sanitize_cuda memcheck SquaredDifference "[[1,2,3],[4,5,6]]" "[1,2,3]" --dtype float16 --grad
  sanitize_cuda memcheck BiasAddGrad "[[[1,2,3],[4,5,6]]]"
  sanitize_cuda racecheck ReduceSum "[$(seq -s, 4099)]"
  finish_tests
}

# sanitize_cuda TOOL OP ARGUMENTS...
sanitize_cuda() {
  step compute-sanitizer --error-exitcode 1 --tool "$1" build/bin/opdock run "${@:2}" --device cuda
}

suite_ascend() {
  export OPDOCK_REQUIRE_DEVICE=ascend OPDOCK_TEST_DEVICES=ascend
  start_tests test
  run_pytest -k "ascend and not stand_in"
  finish_tests
}
