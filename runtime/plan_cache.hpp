// An eager call is a graph of one node. Its Program is made once per signature and thread.
#pragma once

#include <array>
#include <unordered_map>

#include "runtime/graph/program.hpp"
#include "runtime/short_call.hpp"
#include "runtime/signature.hpp"

namespace opdock {

class PlanCache {
 public:
  /// The short form of the last call of this op, or of another that shares its slot, if it has one.
  const ShortCall* recent_short_call(const Op& op) const {
    return recent_[slot_of(&op, Action::call)].short_call;
  }

  /// The program, if the last call of this op had the same signature.
  const Program* find_recent(const Invocation& invocation, std::span<const Tensor> outputs) {
    const Recent& recent = recent_[slot_of(invocation.op, invocation.action)];
    SignatureMatcher matcher{recent.signature};
    return recent.program && feed_signature(matcher, invocation, outputs) ? recent.program
                                                                          : nullptr;
  }

  /// Finds the program or makes it. It stays valid until the next call of this function. Throws
  /// whatever is wrong with the invocation.
  const Program& get(const Invocation& invocation, std::span<const Tensor> outputs);

 private:
  struct Plan {
    Program program;
    std::unique_ptr<ShortCall> short_call;
  };

  struct Recent {
    const ShortCall* short_call = nullptr;
    const uint64_t* signature = nullptr;
    const Program* program = nullptr;
  };

  static constexpr int slot_bits = 8;

  static size_t slot_of(const Op* op, Action action) {
    const uint64_t key = reinterpret_cast<uintptr_t>(op) + uint64_t(action);
    return key * 0x9E3779B97F4A7C15 >> (64 - slot_bits);
  }

  static Plan make_plan(const Invocation& invocation, std::span<const Tensor> outputs);

  using Plans = std::unordered_map<Signature, Plan, SignatureHash>;

  std::array<Recent, size_t{1} << slot_bits> recent_;

  // When `current_` is full it becomes `older_`, so what is in use survives and the rest ages out.
  Plans current_, older_;
  size_t current_words_ = 0;
  SignatureWriter writer_;
};

}  // namespace opdock
