#pragma once

template <class T>
bool is_equal(T a, T b) {
  return a == b;
}

template <class T>
bool is_not_equal(T a, T b) {
  return a != b;
}

template <class T>
bool is_less(T a, T b) {
  return a < b;
}

template <class T>
bool is_less_or_equal(T a, T b) {
  return a <= b;
}

template <class T>
bool is_greater(T a, T b) {
  return a > b;
}

template <class T>
bool is_greater_or_equal(T a, T b) {
  return a >= b;
}
