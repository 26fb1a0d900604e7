#include "registry.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "attributes.hpp"
#include "op_object.hpp"
#include "schema/keys.hpp"
#include "schema/text.hpp"

namespace opdock::python {
namespace {

void add_schemas(nb::module_& module) {
  nb::class_<ArgSchema>(module, "ArgSchema")
      .def_ro("name", &ArgSchema::name)
      .def_ro("doc", &ArgSchema::doc)
      .def_ro("variadic", &ArgSchema::variadic)
      .def_ro("optional", &ArgSchema::optional)
      .def_ro("mutable", &ArgSchema::is_mutable)
      .def_prop_ro(
          "type_variable",
          [](const ArgSchema& arg) { return arg.type.accumulate ? -1 : arg.type.variable; })
      .def_ro("hidden", &ArgSchema::hidden)
      .def_ro("differentiable", &ArgSchema::differentiable);
  nb::class_<AttrSchema>(module, "AttrSchema")
      .def_ro("name", &AttrSchema::name)
      .def_ro("doc", &AttrSchema::doc)
      .def_prop_ro("type",
                   [](const AttrSchema& attr) { return attr_type_names[size_t(attr.type)]; })
      .def_prop_ro(
          "only_kernels_read",
          [](const AttrSchema& attr) { return !attr.read_by_shapes && !attr.read_by_formulas; })
      .def_prop_ro("default", [](const AttrSchema& attr) {
        return attr.default_value ? attr_to_python(*attr.default_value) : nb::none();
      });
  nb::class_<OpSchema>(module, "OpSchema")
      .def_ro("name", &OpSchema::name)
      .def_ro("doc", &OpSchema::doc)
      .def_ro("inputs", &OpSchema::inputs)
      .def_ro("outputs", &OpSchema::outputs)
      .def_ro("attrs", &OpSchema::attrs)
      .def_prop_ro("types",
                   [](const OpSchema& op) {
                     nb::dict types;
                     for (const TypeVariable& variable : op.types) {
                       nb::list dtypes;
                       for (const DType dtype : variable.dtypes) dtypes.append(dtype_object(dtype));
                       types[variable.name.c_str()] = dtypes;
                     }
                     return types;
                   })
      .def(
          "check_attr",
          [](const OpSchema& op, nb::handle name, nb::handle value) {
            check_keyword(op, {name.ptr(), value.ptr()});
          },
          nb::arg("name"), nb::arg("value").none())
      .def("__str__", signature_of);
}

std::vector<std::string> op_names() {
  std::vector<std::string> names;
  for (const PluginEntry& entry : list_plugins()) {
    if (!entry.schema) continue;
    for (const OpSchema& op : entry.schema->ops) names.push_back(op.name);
  }
  return names;
}

}  // namespace

void add_registry(nb::module_& module) {
  add_schemas(module);
  nb::class_<Plugin>(module, "LoadedPlugin")
      .def_ro("path", &Plugin::path)
      .def_prop_ro("name", [](const Plugin& plugin) { return plugin.schema.name; })
      .def_prop_ro("version", [](const Plugin& plugin) { return plugin.schema.version; })
      .def_prop_ro("ops",
                   [](const Plugin& plugin) {
                     nb::dict ops;
                     for (const Op& op : plugin.ops) ops[op.schema->name.c_str()] = op_object(op);
                     return ops;
                   })
      .def("reload", reload_plugin, nb::rv_policy::reference)
      .def("unload", unload_plugin);
  module.def("load_plugin", load_plugin, nb::rv_policy::reference);
  module.def("find_op", [](std::string_view name) { return op_object(find_op(name)); });
  module.def("op_names", op_names);
  module.def("suggestion", [](std::string_view name, const std::vector<std::string>& known) {
    return suggestion(name, known);
  });
  module.def("search_path", search_path, "The folders and files in which ops are looked up.");
  module.def("add_to_search_path", add_to_search_path, nb::arg("path"),
             "Adds a folder or a plugin file at the rank of OPDOCK_PATH.");
  module.def("install_prefix", install_prefix,
             "The folder that holds opdock's bin, include, lib and share.");
}

}  // namespace opdock::python
