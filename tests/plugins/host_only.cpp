#include <cstdint>
#include <string>

int32_t digit_count(int64_t x) { return int32_t(std::to_string(x).size()) - (x < 0 ? 1 : 0); }
