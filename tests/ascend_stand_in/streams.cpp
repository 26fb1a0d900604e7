// Streams and events. Work runs as late as it may: when somebody waits for it.
#include <algorithm>

#include "machine.hpp"

namespace stand_in {
namespace {

/// Runs the work up to `clock`, all of it, and then reports the first fault.
void run_until(const Clock& clock) {
  Failure first;
  for (const auto& [stream, position] : clock) {
    while (stream->completed < position) {
      const std::function<void()> work = std::move(stream->queue.front());
      stream->queue.pop_front();
      ++stream->completed;
      try {
        work();
      } catch (const Failure& failure) {
        if (first.code == success) first = failure;
      }
    }
  }
  if (first.code != success) throw Failure(first);
}

std::shared_ptr<Stream> live_stream(Handle stream) {
  const Context& context = current_context();
  if (!stream) return context.default_stream;
  const auto found = machine().streams.find(stream);
  if (found == machine().streams.end()) fail(violation, "the stream is destroyed or unknown");
  return found->second;
}

Event& live_event(Handle event) {
  const auto found = machine().events.find(event);
  if (found == machine().events.end()) fail(violation, "the event is destroyed or unknown");
  return found->second;
}

void create_event(void** event, bool reusable, bool waitable) {
  const int device = current_context().device;
  machine().events[required(event) = new_handle()] = {device, reusable, waitable, {}};
}

bool is_ordered_before(const Allocation::QueuedUse& use, const Stream* stream) {
  if (!stream) return false;
  const auto waited = stream->waited_for.find(use.stream);
  return use.stream.get() == stream ||
         (waited != stream->waited_for.end() && waited->second >= use.position);
}

}  // namespace

std::shared_ptr<Stream> own_stream(Handle stream) {
  auto found = live_stream(stream);
  if (found->context != current_context_handle()) {
    fail(stream_of_other_context, "the stream is not in the current context");
  }
  return found;
}

std::vector<std::shared_ptr<Stream>> streams_of(Handle context) {
  std::vector streams{machine().contexts.at(context).default_stream};
  for (const auto& entry : machine().streams) {
    if (entry.second->context == context) streams.push_back(entry.second);
  }
  return streams;
}

void require_no_conflict(const Range& range, const Stream* stream) {
  for (const Allocation::QueuedUse& use : range.allocation->uses) {
    const bool conflicts = use.position > use.stream->completed && (use.writes || range.written) &&
                           use.begin < range.end && range.begin < use.end;
    if (conflicts && !is_ordered_before(use, stream)) {
      fail(violation, stream ? "races with work on another stream: no event orders the two"
                             : "does not wait for the queued work that uses this memory");
    }
  }
}

void submit(const std::shared_ptr<Stream>& stream, const std::vector<Range>& ranges,
            std::function<void()> work) {
  for (const Range& range : ranges) {
    require_current_device(range);
    require_no_conflict(range, stream.get());
  }
  stream->queue.push_back(std::move(work));
  for (const Range& range : ranges) {
    auto& uses = range.allocation->uses;
    const auto is_superseded = [&](const Allocation::QueuedUse& use) {
      return use.position <= use.stream->completed ||
             (use.stream == stream && use.begin >= range.begin && use.end <= range.end &&
              use.writes <= range.written);
    };
    uses.erase(std::remove_if(uses.begin(), uses.end(), is_superseded), uses.end());
    uses.push_back({stream, stream->submitted(), range.begin, range.end, range.written});
  }
}

Status aclrtCreateStream(void** stream) {
  return guarded(__func__, [&] {
    auto created = std::make_shared<Stream>();
    created->context = current_context_handle();
    created->device = current_context().device;
    machine().streams[required(stream) = new_handle()] = created;
  });
}

Status aclrtDestroyStream(void* stream) {
  return guarded(__func__, [&] {
    if (!stream) fail(invalid_parameter, "the stream is null");
    const auto found = own_stream(stream);
    if (!found->queue.empty()) fail(violation, "the stream has queued work");
    found->waited_for.clear();
    machine().streams.erase(stream);
  });
}

Status aclrtSynchronizeStream(void* stream) {
  return guarded(__func__, [&] {
    const auto found = major_version < 9 ? own_stream(stream) : live_stream(stream);
    run_until({{found, found->submitted()}});
  });
}

Status aclrtSynchronizeDevice() {
  return guarded(__func__, [] {
    Clock clock;
    for (const auto& stream : streams_of(current_context_handle())) {
      clock[stream] = stream->submitted();
    }
    run_until(clock);
  });
}

Status aclrtStreamQuery(void* stream, StreamStatus* status) {
  return guarded(__func__, [&] {
    required(status) = live_stream(stream)->queue.empty() ? stream_complete : stream_not_ready;
  });
}

Status aclrtCreateEvent(void** event) {
  return guarded(__func__, [&] { create_event(event, false, true); });
}

Status aclrtCreateEventExWithFlag(void** event, uint32_t flags) {
  return guarded(__func__, [&] {
    if (flags == 0 || (flags & ~(event_sync | event_progress | event_time_line))) {
      fail(runtime_invalid_parameter, "bad flags %u", flags);
    }
    create_event(event, true, flags & event_sync);
  });
}

Status aclrtRecordEvent(void* event, void* stream) {
  return guarded(__func__, [&] {
    const auto target = own_stream(stream);
    Event& found = live_event(event);
    if (found.device != target->device) fail(violation, "the event is of another device");
    if (!found.reusable && !found.recorded.empty()) {
      fail(violation, "only an event from aclrtCreateEventExWithFlag may be recorded again");
    }
    found.recorded = target->waited_for;
    found.recorded[target] = target->submitted();
  });
}

Status aclrtStreamWaitEvent(void* stream, void* event) {
  return guarded(__func__, [&] {
    const auto waiter = own_stream(stream);
    const Event& found = live_event(event);
    if (!found.waitable) fail(violation, "the event lacks the SYNC flag");
    if (found.recorded.empty()) fail(violation, "the event was never recorded");
    for (const auto& [other, position] : found.recorded) {
      if (other == waiter) continue;
      uint64_t& waited = waiter->waited_for[other];
      waited = std::max(waited, position);
    }
    submit(waiter, {}, [clock = found.recorded] { run_until(clock); });
  });
}

Status aclrtSynchronizeEvent(void* event) {
  return guarded(__func__, [&] {
    current_context();
    run_until(live_event(event).recorded);
  });
}

Status aclrtQueryEventStatus(void* event, EventStatus* status) {
  return guarded(__func__, [&] {
    required(status) = event_complete;
    for (const auto& [stream, position] : live_event(event).recorded) {
      if (stream->completed < position) *status = event_not_ready;
    }
  });
}

Status aclrtDestroyEvent(void* event) {
  return guarded(__func__, [&] {
    live_event(event);
    machine().events.erase(event);
  });
}

}  // namespace stand_in
