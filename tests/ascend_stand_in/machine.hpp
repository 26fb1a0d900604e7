// The state of the imitated machine. Every exported function runs inside `guarded`, under one lock.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "api.hpp"

namespace stand_in {

inline constexpr int device_count = 2;
inline constexpr int pinned_host = -1;
inline constexpr unsigned char junk = 0x7b;  // a huge number in every dtype

extern const int major_version;

/// What callers hold. It points to nothing and is never given out twice.
using Handle = const void*;

struct Failure {
  Status code = success;
  std::string text;
};

[[noreturn, gnu::format(printf, 2, 3)]] void fail(Status code, const char* format, ...);

struct Stream;

/// How far into each stream's work something is ordered.
using Clock = std::map<std::shared_ptr<Stream>, uint64_t>;

struct Stream {
  Handle context = nullptr;
  int device = 0;
  std::deque<std::function<void()>> queue;
  uint64_t completed = 0;
  Clock waited_for;

  uint64_t submitted() const { return completed + queue.size(); }
};

struct Event {
  int device = 0;
  bool reusable = false;
  bool waitable = true;
  Clock recorded;
};

struct Context {
  int device = 0;
  std::shared_ptr<Stream> default_stream;
};

struct Allocation {
  struct QueuedUse {
    std::shared_ptr<Stream> stream;
    uint64_t position;
    size_t begin, end;
    bool writes;
  };

  int device = 0;
  uintptr_t address = 0;
  size_t size = 0;
  std::vector<unsigned char> storage;
  unsigned char* bytes = nullptr;  // within `storage`
  std::vector<QueuedUse> uses;
};

/// Bytes of one allocation.
struct Range {
  std::shared_ptr<Allocation> allocation;
  size_t begin = 0;
  size_t end = 0;
  bool written = false;

  unsigned char* bytes() const { return allocation->bytes + begin; }
  bool overlaps(const Range& other) const {
    return allocation == other.allocation && begin < other.end && other.begin < end;
  }
};

struct Descriptor {
  virtual ~Descriptor() = default;
};

struct Machine {
  enum class Phase { fresh, running, finalized };

  struct Device {
    int references = 0;
    Handle default_context = nullptr;
    size_t used_bytes = 0;
  };

  Phase phase = Phase::fresh;
  uint64_t init_count = 0;
  std::string chip;
  Device devices[device_count];
  std::map<Handle, Context> contexts;
  std::map<Handle, std::shared_ptr<Stream>> streams;
  std::map<Handle, Event> events;
  std::map<uintptr_t, std::shared_ptr<Allocation>> allocations;
  std::map<Handle, std::shared_ptr<Descriptor>> descriptors;
  std::map<Handle, std::shared_ptr<Descriptor>> executors;
  std::map<std::string, int> injected;
  int64_t violations = 0;
};

Machine& machine();
void* new_handle();

/// Locks the machine, and turns a Failure into a code and the thread's error text.
Status guarded_in_any_phase(const char* function, const std::function<void()>& body);
Status guarded(const char* function, const std::function<void()>& body);

/// Uses up one injected fault of this kind, if there is one.
bool take_injected(const char* step);

/// Counts a violation once both libopapi.so and a split operator library are loaded.
void note_operator_library(bool is_split);

/// Ends the machine's life, and fails if anything is left over.
void finalize();

template <class T>
T& required(T* pointer) {
  if (!pointer) fail(invalid_parameter, "a pointer is null");
  return *pointer;
}

Handle current_context_handle();
const Context& current_context();

/// A stream of the current context to submit work to; null is its default stream.
std::shared_ptr<Stream> own_stream(Handle stream);

/// Every stream of a context, the default one included.
std::vector<std::shared_ptr<Stream>> streams_of(Handle context);

/// Queues `work`, unless it races with another stream's.
void submit(const std::shared_ptr<Stream>& stream, const std::vector<Range>& ranges,
            std::function<void()> work);

/// Fails if queued work conflicts with `range`, apart from work that `stream` is ordered after.
void require_no_conflict(const Range& range, const Stream* stream);

/// Fails unless these bytes lie inside one live allocation on a device.
Range device_range(uintptr_t address, size_t size, const char* what);
void require_current_device(const Range& range);

}  // namespace stand_in
