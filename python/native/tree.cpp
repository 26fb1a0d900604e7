#include "tree.hpp"

#include <algorithm>

namespace opdock::python {
namespace {

/// Turns a container that holds itself into a RecursionError.
struct RecursionScope {
  RecursionScope() {
    if (Py_EnterRecursiveCall(" in nested tuples, lists or dicts")) nb::raise_python_error();
  }
  ~RecursionScope() { Py_LeaveRecursiveCall(); }
  RecursionScope(const RecursionScope&) = delete;
  RecursionScope& operator=(const RecursionScope&) = delete;
};

template <class Value>
void append_bytes(Tree::Key& key, const Value& value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(Value)>>(value);
  key.insert(key.end(), bytes.begin(), bytes.end());
}

/// Python's hash is the same for 0.0 and -0.0, and for -1 and -2, and differs between NaNs.
int64_t fingerprint(PyObject* value) {
  if (PyFloat_Check(value)) return std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(value));
  if (PyLong_CheckExact(value)) {
    int overflow = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (!overflow) return integer;
  }
  const Py_hash_t hash = PyObject_Hash(value);
  if (hash == -1) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError)) nb::raise_python_error();
    PyErr_Clear();
    fail(ErrorKind::type,
         "jit: an argument of type {} cannot be hashed; pass arrays, numbers, hashable objects, "
         "or tuples, lists and dicts of them",
         type_name_of(value));
  }
  return hash;
}

}  // namespace

void Tree::add(nb::handle value, Numbers numbers, Leaves& leaves) {
  PyObject* object = value.ptr();
  if (PyTuple_Check(object)) return add_container(value, Kind::tuple, numbers, leaves);
  if (PyList_Check(object)) return add_container(value, Kind::list, numbers, leaves);
  if (PyDict_Check(object)) return add_container(value, Kind::dict, numbers, leaves);

  const bool is_leaf = Py_TYPE(object) == tensor_type ||
                       (PyFloat_CheckExact(object) ? numbers != Numbers::constants
                        : PyLong_Check(object)     ? numbers == Numbers::leaves
                                                   : host_of(value).kind != Host::Kind::none);
  nodes_.push_back(Node{is_leaf ? Kind::leaf : Kind::constant, false, 0});
  if (is_leaf) {
    leaves.push_back(nb::borrow(value));
  } else {
    objects_.push_back(nb::borrow(value));
  }
}

void Tree::add_container(nb::handle value, Kind kind, Numbers numbers, Leaves& leaves) {
  const RecursionScope scope;
  PyObject* object = value.ptr();
  const bool is_subclass =
      !PyTuple_CheckExact(object) && !PyList_CheckExact(object) && !PyDict_CheckExact(object);
  if (is_subclass) objects_.push_back(nb::borrow(value.type()));
  const nb::tuple items = items_of(kind == Kind::dict ? checked(PyMapping_Items(object)) : value);
  nodes_.push_back(Node{kind, is_subclass, uint32_t(items.size())});
  for (const nb::handle item : items) {
    if (kind == Kind::dict) {
      nodes_.push_back(Node{Kind::constant, false, 0});
      objects_.push_back(item[0]);
      add(nb::object(item[1]), numbers, leaves);
    } else {
      add(item, numbers, leaves);
    }
  }
}

class Tree::Builder {
 public:
  Builder(const Tree& tree, const std::function<nb::object(size_t)>& leaf)
      : tree_(tree), leaf_(leaf) {}

  bool done() const { return next_node_ == tree_.nodes_.size(); }

  nb::object next() {
    const Node node = tree_.nodes_[next_node_++];
    if (node.kind == Kind::leaf) return leaf_(next_leaf_++);
    if (node.kind == Kind::constant) return tree_.objects_[next_object_++];
    const nb::handle type =
        node.is_subclass ? nb::handle(tree_.objects_[next_object_++]) : nb::handle();
    if (node.kind == Kind::dict) return next_dict(type, node.size);

    const bool is_list = node.kind == Kind::list;
    nb::object items = checked(is_list ? PyList_New(node.size) : PyTuple_New(node.size));
    for (size_t i = 0; i < node.size; ++i) {
      PySequence_Fast_ITEMS(items.ptr())[i] = next().release().ptr();
    }
    if (!type) return items;
    return nb::hasattr(type, "_fields") ? type(*items) : type(items);
  }

 private:
  nb::object next_dict(nb::handle type, size_t size) {
    nb::object dict = type ? type() : nb::dict();
    for (size_t i = 0; i < size; ++i) {
      const nb::object key = next();
      dict[key] = next();
    }
    return dict;
  }

  const Tree& tree_;
  const std::function<nb::object(size_t)>& leaf_;
  size_t next_node_ = 0, next_object_ = 0, next_leaf_ = 0;
};

SmallVector<nb::object> Tree::build(const std::function<nb::object(size_t)>& leaf) const {
  SmallVector<nb::object> values;
  for (Builder builder(*this, leaf); !builder.done();) values.push_back(builder.next());
  return values;
}

Tree::Key Tree::key() const {
  Key key;
  append_bytes(key, uint32_t(nodes_.size()));
  for (const Node node : nodes_) append_bytes(key, node);
  for (const nb::object& object : objects_) {
    append_bytes(key, reinterpret_cast<uintptr_t>(Py_TYPE(object.ptr())));
    append_bytes(key, fingerprint(object.ptr()));
  }
  return key;
}

bool Tree::has_constants_of(const Tree& other) const {
  return std::ranges::equal(objects_, other.objects_, [](nb::handle ours, nb::handle theirs) {
    return same_constant(ours.ptr(), theirs.ptr()) || ours.equal(theirs);
  });
}

Tensors flatten_result(nb::handle result, Tree& tree, std::string_view function) {
  Tree::Leaves leaves;
  tree.add(result, Tree::Numbers::constants, leaves);
  Exchange exchange(Exchange::Purpose::compute);
  Tensors tensors;
  tensors.reserve(leaves.size());
  for (const nb::object& leaf : leaves) {
    tensors.push_back(exchange.take(leaf, {function, "a result"}));
  }
  return tensors;
}

nb::object map_tree(nb::handle function, nb::handle value) {
  Tree tree;
  Tree::Leaves leaves;
  tree.add(value, Tree::Numbers::constants, leaves);
  return tree.build([&](size_t index) { return function(leaves[index]); })[0];
}

}  // namespace opdock::python
