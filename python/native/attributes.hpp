// Keyword arguments as an op's attributes.
#pragma once

#include "binding.hpp"

namespace opdock::python {

struct Keyword {
  PyObject* name;
  PyObject* value;
};

/// Binds one op's attributes, and gives the last result again for the same arguments.
class AttrBinder {
 public:
  Attrs bind(const Op& op, std::span<const Keyword> keywords);

 private:
  struct Remembered {
    nb::object name;
    nb::object value;  // a tuple for a list, which could change
  };

  bool is_remembered(std::span<const Keyword> keywords) const;

  std::vector<Remembered> last_keywords_;
  Attrs last_;
};

/// Checks one attribute by itself, ahead of a call.
void check_keyword(const OpSchema& op, const Keyword& keyword);

nb::object attr_to_python(const AttrValue& value);

}  // namespace opdock::python
