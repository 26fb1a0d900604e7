#pragma once

template <class T>
T choose(bool cond, T a, T b) {
  return cond ? a : b;
}
