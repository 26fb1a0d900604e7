// Calls an author's general kernel, state constructor or `infer` function from an OpdockCall.
#pragma once

#include "../kernel.hpp"
#include "signature.hpp"

namespace opdock::detail {

template <class View>
struct Viewer {
  static View view(const OpdockCall* call, const OpdockArgument& argument) {
    return {call, argument.count > 0 ? argument.tensors[0] : nullptr};
  }
};
template <class View>
struct Viewer<List<View>> {
  static List<View> view(const OpdockCall* call, const OpdockArgument& argument) {
    return {call, argument};
  }
};

// Each parameter is described by a struct with the type that is `Passed` and a way to `read` it.

struct ContextParameter {
  using Passed = Context;
  static Context read(const OpdockCall* call) { return Context(call); }
};

template <class State>
struct StateParameter {
  using Passed = State;
  static State& read(const OpdockCall* call) { return *static_cast<State*>(call->state); }
};

template <int index, class View>
struct Input {
  using Passed = View;
  static View read(const OpdockCall* call) {
    return Viewer<View>::view(call, *call->inputs[index]);
  }
};

template <int index, class View>
struct Output {
  using Passed = View;
  static View read(const OpdockCall* call) {
    return Viewer<View>::view(call, *call->outputs[index]);
  }
};

/// `Launches` looks after errors that a device reports outside the kernel's own code.
struct NoLaunches {
  static void begin() {}
  static void end() {}
};

template <class Callee, class Parameters, class Form>
struct GeneralCandidate;

template <class Callee, class... Parameters, class TemplateArguments, class... Attrs>
struct GeneralCandidate<Callee, Types<Parameters...>, Form<TemplateArguments, Attrs...>> {
  using Arguments = Types<typename Parameters::Passed..., typename Attrs::Passed...>;
  static constexpr bool matches =
      is_same_type<typename Returned<Callee, TemplateArguments, Arguments>::type, void>;

  /// `source` is what the parameters are read from.
  template <class Source>
  static void call(Source source, [[maybe_unused]] const OpdockAttr* const* attrs) {
    Callee::opdock_call(TemplateArguments(), Parameters::read(source)..., Attrs::read(attrs)...);
  }
};

/// A general kernel for one choice of dtypes, or an `infer` function.
template <class Callee, class Parameters, class... Forms>
struct General : FirstMatch<GeneralCandidate<Callee, Parameters, Forms>...>::type {};

template <class Function, class Launches>
OpdockStatus run_general(const OpdockCall* call) {
  return guarded([&] {
    Launches::begin();
    if constexpr (Function::matches) Function::call(call, call->attrs);
    Launches::end();
  });
}

/// `Owner` names the op. Its forward and backward kernels instantiate the same functions, even in
/// two units, and so share their states; another op with the same type has states of its own.
template <class Owner, class State, class... Attrs>
struct StateOf {
  static constexpr bool matches =
      std::is_constructible_v<State, Context&, typename Attrs::Passed...>;

  static OpdockStatus create(const OpdockCall* call, void** state) {
    return guarded([&] {
      Context context(call);
      if constexpr (matches) *state = new State(context, Attrs::read(call->attrs)...);
    });
  }

  static void destroy(void* state) { delete static_cast<State*>(state); }

  static constexpr StateFunctions functions() { return {create, destroy}; }
};

/// Holds what `infer` sets until it has returned.
class InferCall {
 public:
  explicit InferCall(const OpdockCall* call) : call_(call), outputs_(call->output_count) {
    for (std::int64_t index = 0; index < call->output_count; ++index) {
      const OpdockArgument& argument = *call->outputs[index];
      for (std::int64_t item = 0; item < argument.count; ++item) {
        outputs_[index].emplace_back(argument.tensors[item]);
      }
    }
  }

  operator const OpdockCall*() const { return call_; }
  std::vector<MetaOut>& output(int index) { return outputs_[index]; }

  void hand_over() const {
    for (const std::vector<MetaOut>& items : outputs_) {
      for (const MetaOut& item : items) item.hand_over(call_);
    }
  }

 private:
  const OpdockCall* call_;
  std::vector<std::vector<MetaOut>> outputs_;
};

template <int index>
struct Output<index, MetaOut> {
  using Passed = MetaOut;
  static MetaOut& read(InferCall& call) { return call.output(index).at(0); }
};

template <int index>
struct Output<index, List<MetaOut>> {
  using Passed = List<MetaOut>;
  static Passed read(InferCall& call) { return Passed(call.output(index)); }
};

template <class Function>
OpdockStatus run_infer(const OpdockCall* call) {
  const OpdockStatus status = guarded([&] {
    InferCall inferred(call);
    if constexpr (Function::matches) Function::template call<InferCall&>(inferred, call->attrs);
    inferred.hand_over();
  });
  // Whatever `infer` throws is about the shapes and values that it was given.
  return status == OPDOCK_RUNTIME_ERROR ? OPDOCK_VALUE_ERROR : status;
}

}  // namespace opdock::detail
