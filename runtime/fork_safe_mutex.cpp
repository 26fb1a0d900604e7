#include "runtime/fork_safe_mutex.hpp"

#include <pthread.h>

namespace opdock {
namespace {

constinit std::mutex list_mutex;
constinit ForkSafeMutex* first_mutex = nullptr;

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  [[maybe_unused]] static const int registered = pthread_atfork(lock_all, unlock_all, unlock_all);
  const std::lock_guard lock(list_mutex);
  next_ = first_mutex;
  first_mutex = this;
}

void ForkSafeMutex::lock_all() {
  list_mutex.lock();
  for (ForkSafeMutex* mutex = first_mutex; mutex; mutex = mutex->next_) mutex->lock();
}

void ForkSafeMutex::unlock_all() {
  for (ForkSafeMutex* mutex = first_mutex; mutex; mutex = mutex->next_) mutex->unlock();
  list_mutex.unlock();
}

}  // namespace opdock
