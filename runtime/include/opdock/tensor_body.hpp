// What a Tensor points to. It is here so that the accessors inline; programs do not use it.
#pragma once

#include <opdock/device.hpp>

#include <atomic>

namespace opdock {

/// Keeps borrowed memory alive. `release` runs on the thread that drops the last handle.
struct Owner {
  void* context = nullptr;
  void (*release)(void* context) = nullptr;
};

class Backend;
struct Tracer;

namespace detail {

/// One word, so that a call compares it in one step.
struct TensorHeader {
  DType dtype = DType::float32;
  uint8_t rank = 0;
  DeviceKind device_kind = DeviceKind::cpu;
  bool weak = false;
  int16_t device_index = 0;
  bool traced = false;
  bool shape_only = false;  // stands in for a tensor that backward does not read
};

struct Storage {
  Owner owner;                 // of borrowed memory
  Backend* backend = nullptr;  // of memory that opdock allocated outside the body
  int64_t bytes = 0;
  Stream stream = nullptr;             // on which it was allocated
  std::atomic<uint32_t> version = 0;   // counts opdock's writes
  std::atomic<uint32_t> saved_by = 0;  // the tapes that need these values
  std::atomic<bool> foreign = false;   // others can write to it unseen
  bool read_only = false;
};

/// Followed in memory by the shape, the strides and, for a small CPU tensor, the elements.
struct TensorBody {
  TensorHeader header;
  void* data = nullptr;
  int64_t size = 0;
  std::atomic<int64_t> references = 1;
  TensorBody* storage_owner = this;  // a view holds a reference to it
  Tracer* tracer = nullptr;
  Storage storage;

  int64_t* dims() { return reinterpret_cast<int64_t*>(this + 1); }
  const int64_t* dims() const { return reinterpret_cast<const int64_t*>(this + 1); }
};

void release(TensorBody* body) noexcept;

}  // namespace detail
}  // namespace opdock
