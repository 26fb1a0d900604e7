#include "runtime/cuda/kernel_compiler.hpp"

#include <algorithm>
#include <sstream>

#include "schema/fail.hpp"

namespace opdock::cuda {
namespace {

/// The inverse of OpdockKernel.types.
std::vector<DType> parse_types(const char* text) {
  std::vector<DType> types;
  std::istringstream names(text);
  for (std::string name; std::getline(names, name, ',');) types.push_back(find_dtype(name).value());
  return types;
}

Group group_of(const OpSchema& op, const KernelSchema& schema, const OpdockKernel& kernel) {
  const std::vector<DType> types = parse_types(kernel.types);
  Group group{.domain = {2}};
  GroupNode node{.kernel = &kernel, .op_name = op.name};
  for (const OperandRef read : schema.reads) {
    const ArgSchema& argument = op.argument(read);
    for (int copy = 0; copy < (argument.variadic ? 2 : 1); ++copy) {
      node.inputs.push_back(int(group.inputs.size()));
      group.inputs.push_back({argument.type.resolve(types), {1}});
    }
  }
  for (const OperandRef write : schema.writes) {
    group.output_values.push_back(int(group.inputs.size() + node.results.size()));
    node.results.push_back(op.argument(write).type.resolve(types));
    group.outputs.push_back({node.results.back(), {1}});
  }
  for (const AttrSchema& attr : op.attrs) node.attr_types.push_back(attr.type);
  group.nodes.push_back(std::move(node));
  return group;
}

}  // namespace

nvrtc::Target choose_target(const nvrtc::Compiler& compiler, int architecture) {
  const std::vector<int>& known = compiler.architectures();
  const auto later = std::ranges::upper_bound(known, architecture);
  if (later == known.begin()) {
    fail(ErrorKind::device, "the card is sm_{}, but NVRTC {} ({}) compiles for sm_{} and later",
         architecture, compiler.version(), compiler.location().string(), known.front());
  }
  return {.architecture = later[-1], .ptx = later[-1] != architecture};
}

std::string compile_kernel(const nvrtc::Compiler& compiler, const KernelSource& source,
                           nvrtc::Target target) {
  nvrtc::Compiled compiled = compiler.compile(source.text(), source.name + ".cu", target);
  if (!compiled.ok) {
    fail(ErrorKind::load, "NVRTC {} could not compile {} for sm_{}:\n{}", compiler.version(),
         source.name, target.architecture, compiled.log);
  }
  return std::move(compiled.image);
}

int compile_element_kernels(const Op& op) {
  const OpdockAttr empty{.struct_size = sizeof(OpdockAttr), .data = ""};
  const std::vector<const OpdockAttr*> attrs(op.schema->attrs.size(), &empty);
  const OpdockAttr* const* node_attrs = attrs.data();
  std::optional<nvrtc::Compiler> compiler;
  int count = 0;
  for (size_t i = 0; i < op.kernels.size(); ++i) {
    for (const auto& [types, kernel] : op.kernels[i]) {
      if (!kernel.gpu_source) continue;
      if (!compiler) compiler = nvrtc::Compiler::open();
      const Group group = group_of(*op.schema, op.schema->kernels[i], kernel);
      const Iteration iteration = plan_iteration(group);
      const KernelSource source = generate_kernel(group, iteration, plan_launch(group, iteration),
                                                  fix_attrs(group, &node_attrs));
      compile_kernel(*compiler, source, {compiler->architectures().back()});
      ++count;
    }
  }
  return count;
}

}  // namespace opdock::cuda
