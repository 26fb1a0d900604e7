#include "machine.hpp"

const int stand_in::major_version = 8;
