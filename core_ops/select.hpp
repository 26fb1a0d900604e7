#pragma once

template <class T>
T choose(bool cond, T a, T b) {
  return cond ? a : b;
}

// GCC does not vectorise a choice between bools.
template <>
inline bool choose(bool cond, bool a, bool b) {
  return (int{cond} & int{a}) != (int{!cond} & int{b});
}
