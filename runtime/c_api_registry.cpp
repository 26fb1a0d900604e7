// The C API for plugins, ops and their attributes.
#include <algorithm>

#include "runtime/c_api_handles.hpp"
#include "runtime/invocation.hpp"

using namespace opdock;
using namespace opdock::c_api;

namespace {

const Plugin& plugin_of(OpdockPluginHandle handle) {
  return *reinterpret_cast<const Plugin*>(required(handle, "plugin"));
}

OpdockPluginHandle handle_of(const Plugin& plugin) {
  return reinterpret_cast<OpdockPluginHandle>(&plugin);
}

void bind_when_complete(OpdockAttrsObject& attrs) {
  const auto has_value = [&](const AttrSchema& attr) {
    return attr.default_value || std::ranges::count(attrs.given, attr.name, &NamedAttr::name) > 0;
  };
  if (std::ranges::all_of(attrs.op->schema->attrs, has_value)) {
    attrs.bound = Attrs(*attrs.op, attrs.given);
  }
}

void set_attr(OpdockAttrsHandle handle, const char* name, AttrValue value) {
  OpdockAttrsObject& attrs = *required(handle, "attrs");
  const OpSchema& op = *attrs.op->schema;
  const AttrSchema& attr = op.attrs[attr_index(op, required(name, "name"))];
  value = check_attr(op, attr, std::move(value));
  std::erase_if(attrs.given, [&](const NamedAttr& earlier) { return earlier.name == attr.name; });
  attrs.given.emplace_back(attr.name, std::move(value));
  bind_when_complete(attrs);
}

template <class T>
std::vector<T> copy_of(const T* values, int64_t count) {
  const std::span items = array_of(values, count, "values");
  return {items.begin(), items.end()};
}

}  // namespace

const char* opdock_version() { return OPDOCK_VERSION; }
uint32_t opdock_abi_version() { return OPDOCK_ABI_VERSION; }
const char* opdock_error_text() { return thread_error_text(); }

OpdockStatus opdock_load(const char* path, OpdockPluginHandle* plugin) {
  return to_status([&] {
    const Plugin& loaded = load_plugin(required(path, "path"));
    if (plugin) *plugin = handle_of(loaded);
  });
}

OpdockStatus opdock_reload(OpdockPluginHandle plugin, OpdockPluginHandle* reloaded) {
  return to_status([&] {
    const Plugin& loaded = reload_plugin(plugin_of(plugin));
    if (reloaded) *reloaded = handle_of(loaded);
  });
}

OpdockStatus opdock_unload(OpdockPluginHandle plugin) {
  return to_status([&] { unload_plugin(plugin_of(plugin)); });
}

OpdockStatus opdock_add_to_search_path(const char* path) {
  return to_status([&] { add_to_search_path(required(path, "path")); });
}

OpdockStatus opdock_find_op(const char* name, OpdockOpHandle* op) {
  return to_status([&] {
    *required(op, "op") = reinterpret_cast<OpdockOpHandle>(&find_op(required(name, "name")));
  });
}

const char* opdock_plugin_schema(OpdockPluginHandle plugin) {
  return plugin ? plugin_of(plugin).schema.json.c_str() : nullptr;
}

OpdockPluginHandle opdock_op_plugin(OpdockOpHandle op) {
  return op ? handle_of(*op_of(op).plugin) : nullptr;
}

const char* opdock_op_name(OpdockOpHandle op) {
  return op ? op_of(op).qualified_name.c_str() : nullptr;
}

OpdockStatus opdock_attrs_create(OpdockOpHandle op, OpdockAttrsHandle* attrs) {
  return to_status([&] {
    required(attrs, "attrs");
    auto made = std::make_unique<OpdockAttrsObject>();
    made->op = &op_of(op);
    bind_when_complete(*made);
    *attrs = made.release();
  });
}

OpdockStatus opdock_attrs_set_bool(OpdockAttrsHandle attrs, const char* name, int value) {
  return to_status([&] { set_attr(attrs, name, value != 0); });
}

OpdockStatus opdock_attrs_set_int(OpdockAttrsHandle attrs, const char* name, int64_t value) {
  return to_status([&] { set_attr(attrs, name, value); });
}

OpdockStatus opdock_attrs_set_float(OpdockAttrsHandle attrs, const char* name, double value) {
  return to_status([&] { set_attr(attrs, name, value); });
}

OpdockStatus opdock_attrs_set_string(OpdockAttrsHandle attrs, const char* name, const char* value) {
  return to_status([&] { set_attr(attrs, name, std::string(required(value, "value"))); });
}

OpdockStatus opdock_attrs_set_ints(OpdockAttrsHandle attrs, const char* name, const int64_t* values,
                                   int64_t count) {
  return to_status([&] { set_attr(attrs, name, copy_of(values, count)); });
}

OpdockStatus opdock_attrs_set_floats(OpdockAttrsHandle attrs, const char* name,
                                     const double* values, int64_t count) {
  return to_status([&] { set_attr(attrs, name, copy_of(values, count)); });
}

void opdock_attrs_release(OpdockAttrsHandle attrs) { delete attrs; }
