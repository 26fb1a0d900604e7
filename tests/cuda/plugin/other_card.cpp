#include <opdock/kernel.hpp>

void seven(opdock::Context&, opdock::In<float>, opdock::Out<float> y) { y[0] = 7; }
