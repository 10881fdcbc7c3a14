#pragma once

#include <napi.h>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "host/memory.h"

namespace tenstile::addon {

// Keeps the bytes of an ArrayBuffer or a Uint8Array in place for a job, even if JavaScript drops or releases
// the buffer meanwhile. Made and destroyed on the JavaScript thread.
class Held {
 public:
  explicit Held(Napi::Value bytes);
  Held(Held&& other) noexcept;
  Held& operator=(Held&&) = delete;
  ~Held();

  std::byte* data() const { return data_; }
  int64_t size() const { return size_; }

 private:
  std::byte* data_ = nullptr;
  int64_t size_ = 0;
  // Memory from the pool is shared. Any other is V8's, and is kept by a reference to its buffer.
  std::shared_ptr<void> block_;
  Napi::Reference<Napi::Value> buffer_;
  const void* pinned_ = nullptr;
};

}  // namespace tenstile::addon
