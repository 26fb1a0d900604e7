// An eager call is a graph of one node. Its Program is made once per signature and thread.
#pragma once

#include <array>
#include <unordered_map>

#include "runtime/graph/program.hpp"
#include "runtime/signature.hpp"

namespace opdock {

class PlanCache {
 public:
  /// The program, if the last call of this op had the same signature.
  const Program* find_recent(const Invocation& invocation, std::span<const Tensor> outputs) {
    const Recent& recent = recent_[slot_of(invocation)];
    SignatureMatcher matcher{recent.signature};
    return recent.program && feed_signature(matcher, invocation, outputs) ? recent.program
                                                                          : nullptr;
  }

  /// Finds the program or makes it. It stays valid until the next call of this function. Throws
  /// whatever is wrong with the invocation.
  const Program& get(const Invocation& invocation, std::span<const Tensor> outputs);

 private:
  struct Recent {
    const uint64_t* signature = nullptr;
    const Program* program = nullptr;
  };

  static constexpr int slot_bits = 7;

  static size_t slot_of(const Invocation& invocation) {
    const uint64_t key = reinterpret_cast<uintptr_t>(invocation.op) + uint64_t(invocation.action);
    return key * 0x9E3779B97F4A7C15 >> (64 - slot_bits);
  }

  using Programs = std::unordered_map<Signature, std::unique_ptr<Program>, SignatureHash>;

  std::array<Recent, size_t{1} << slot_bits> recent_;

  // When `current_` is full it becomes `older_`, so what is in use survives and the rest ages out.
  Programs current_, older_;
  size_t current_words_ = 0;
};

}  // namespace opdock
