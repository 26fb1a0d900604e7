// The whole C++ API for programs that embed the runtime.
#pragma once

#include <opdock/autograd.hpp>
#include <opdock/call.hpp>
#include <opdock/dlpack.hpp>
#include <opdock/jit.hpp>
