#pragma once

#include <mutex>

namespace opdock {

/// A mutex that `fork` waits for, so that the child never finds it held by a thread that is gone.
/// It must live as long as the process, and no other such mutex may be taken while it is held.
/// Never make it a function's static: a child that is forked while another thread constructs that
/// would wait for the construction for ever.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();

 private:
  static void lock_all();
  static void unlock_all();

  ForkSafeMutex* next_ = nullptr;
};

}  // namespace opdock
