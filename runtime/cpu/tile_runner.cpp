#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "registry/host.hpp"
#include "runtime/backend.hpp"
#include "runtime/cpu/tiles.hpp"
#include "runtime/thread_state.hpp"

namespace opdock::cpu {
namespace {

/// The calling thread's scratch memory, grown to `bytes`. A span function cannot call back into the
/// runtime, so a thread has one runner at a time.
char* scratch_memory(int64_t bytes) {
  ThreadState& state = thread_state;
  if (bytes > state.scratch_bytes) [[unlikely]] {
    arrange_thread_cleanup();
    const auto size = int64_t(std::bit_ceil(uint64_t(std::max<int64_t>(bytes, 64 << 10))));
    void* grown = std::aligned_alloc(4096, size);
    if (!grown) throw std::bad_alloc();
    std::free(std::exchange(state.scratch, grown));
    state.scratch_bytes = size;
  }
  return static_cast<char*>(state.scratch);
}

}  // namespace

TileRunner::TileRunner(const TileProgram& program, void* const* pointers,
                       const OpdockAttr* const* const* attrs, int64_t longest)
    : program_(program),
      pointers_(pointers),
      attrs_(attrs),
      bases_(program.slots_.size()),
      states_(program.inputs_.size()),
      operands_(program.max_operands_) {
  longest = std::min(longest, program.tile_);
  // Whole cache lines of the smallest element keep every buffer aligned.
  const int64_t room = (longest + 63) & -64;
  char* scratch = scratch_memory(program.scratch_end_.at(room));
  staging_ = scratch + program.staging_.at(room);
  if (program.panel_bytes_ > 0) panels_ = backend_of({}).allocate(program.panel_bytes_, nullptr);
  for (size_t index = 0; index < program.slots_.size(); ++index) {
    const TileProgram::Slot& slot = program.slots_[index];
    bases_[index] = slot.operand >= 0 ? static_cast<char*>(pointers[slot.operand])
                                      : scratch + slot.buffer.at(room);
  }
  for (size_t index = 0; index < program.inputs_.size(); ++index) {
    const TileProgram::Input& input = program.inputs_[index];
    if (input.reader.is_direct()) continue;
    states_[index] = {static_cast<const char*>(pointers[index]), bases_[index],
                      static_cast<char*>(panels_) + input.panel};
    input.reader.start(states_[index], longest, staging_);
  }
}

TileRunner::~TileRunner() {
  if (program_.streams_) finish_streaming();
  if (panels_) backend_of({}).release(panels_, program_.panel_bytes_, nullptr);
}

int64_t TileRunner::run(int64_t position, int64_t most) {
  int64_t count = std::min(most, program_.tile_);
  if (program_.boundary_ > 0)
    count = std::min(count, program_.boundary_ - position % program_.boundary_);
  // A long row that starts inside a cache line would split every store, so its first tile is short.
  if (program_.boundary_ >= long_row && position % aligned_positions != 0) {
    count = std::min(count, aligned_positions - position % aligned_positions);
  }
  position_ = position;
  const OpdockAttr* const* const* attrs = attrs_;
  for (const TileProgram::Pass& pass : program_.passes_) {
    for (const int input : pass.loads) {
      const void* tile =
          program_.inputs_[input].reader.read(states_[input], position, count, staging_);
      bases_[input] = static_cast<char*>(const_cast<void*>(tile));
    }
    if (pass.span) {
      void** next = operands_.data();
      for (const int slot : pass.operands) *next++ = at(slot, position);
      if (const OpdockStatus status = pass.span(operands_.data(), count, *attrs++)) {
        throw_plugin_error(status, pass.op_name);
      }
    }
    for (const auto& [slot, round] : pass.roundings) round(bases_[slot], bases_[slot], count);
    for (const auto& [slot, operand, writer] : pass.stores) {
      writer.write(at(slot, position), position, count, static_cast<char*>(pointers_[operand]),
                   staging_);
    }
  }
  return count;
}

}  // namespace opdock::cpu
