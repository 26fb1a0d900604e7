# A machine without the CUDA Toolkit.

suite_no-cuda() {
  need_packages clang
  need_toolchain libgmock-dev
  need_python test
  use_tree no-cuda
  local nvcc path=:$PATH:
  while read -r nvcc; do path=${path//:${nvcc%/*}:/:}; done < <(type -ap nvcc)
  PATH=${path:1:-1}
  export OPDOCK_NVRTC=$root/$tree/absent OPDOCK_CUDA=OFF
  configure CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON OPDOCK_TESTS=ON OPDOCK_PYTHON=ON \
    "Python_EXECUTABLE=$python"
  compile
  clear_reports
  run_ctest
  run_pytest
  finish_tests
}
