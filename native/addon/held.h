#pragma once

#include <napi.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "host/memory.h"

namespace tenstile::addon {

struct Bytes {
  std::byte* data = nullptr;
  int64_t size = 0;
  // The first byte of their whole buffer.
  const void* buffer = nullptr;
};

// Of an ArrayBuffer or a Uint8Array.
Bytes bytes_in(Napi::Value value);

// Keeps the bytes of some buffers in place for a job, even if JavaScript drops or releases them meanwhile. A
// decode step has hundreds, so it does nothing for each until one is released. Made and destroyed on the
// JavaScript thread.
class Held {
 public:
  // Nothing may change the array afterwards.
  explicit Held(Napi::Array buffers);
  Held(Napi::Value first, Napi::Value second);
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held();

  const std::vector<Bytes>& all() const { return all_; }

  // Has each job that uses a buffer keep `owner` until it ends, and says whether there is one.
  static bool hand_to_users(const void* buffer, const std::shared_ptr<void>& owner);

 private:
  Napi::Reference<Napi::Array> buffers_;
  std::vector<Bytes> all_;
  std::vector<std::shared_ptr<void>> owners_;
};

}  // namespace tenstile::addon
