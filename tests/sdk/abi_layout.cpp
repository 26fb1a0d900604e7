// The same pins, as C++.
#include "abi_layout.c"  // NOLINT(bugprone-suspicious-include)
