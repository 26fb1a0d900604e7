// What the child process that checks an op tells its parent.
#pragma once

#include "cli/check/case.hpp"
#include "cli/child.hpp"

namespace opdock::cli {

struct Event {
  enum class Kind : char {
    step = 's',       // is about to run; should the child die, this says on what
    edge_step = 'e',  // the same, with values that the op may rightly expect never to get
    case_done = 'd',
    finding = 'f',
    gap = 'g',  // something was not checked
  };

  Kind kind = Kind::step;
  Fault fault;
  std::string types, input, run_arguments;

  Message to_message() const {
    return {{char(kind)}, fault.check, fault.message, types, input, run_arguments};
  }

  static Event from(const Message& fields) {
    return {Kind(fields.at(0).at(0)),
            {fields.at(1), fields.at(2)},
            fields.at(3),
            fields.at(4),
            fields.at(5)};
  }

  static Event about(Kind kind, Fault fault, const OpSchema& op, const Case& test) {
    return {kind, std::move(fault), join_dtypes(test.types), describe(op, test),
            cli::run_arguments(op, test)};
  }

  static Event gap(std::string reason) { return {Kind::gap, {"", std::move(reason)}}; }
};

using Tell = std::function<void(const Event&)>;

/// Runs every check that the schema allows. With `only_types`, in the form of `join_dtypes`, other
/// dtypes are left out, and the cases stay the same.
void check_op(const Op& op, Device device, std::string_view only_types, uint64_t seed,
              const Tell& tell);

/// Calls the op with zero, -1, the lowest integers, NaN and the infinities, in the shapes of
/// `start`.
void try_edge_values(const Op& op, const Case& start, const Tell& tell);

/// Compiles the op's CUDA element functions with NVRTC, which needs no card.
void check_gpu_source(const Op& op, std::string_view only_types, bool every_dtype,
                      const Tell& tell);

}  // namespace opdock::cli
