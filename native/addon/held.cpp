#include "addon/held.h"

#include <algorithm>
#include <mutex>

#include "host/error.h"

namespace tenstile::addon {
namespace {

// Of all the process's threads.
struct Holders {
  std::mutex mutex;
  std::vector<Held*> all;
};

Holders& holders() {
  static auto* const instance = new Holders;
  return *instance;
}

Napi::Array pair_of(Napi::Value first, Napi::Value second) {
  auto pair = Napi::Array::New(first.Env(), 2);
  pair[0u] = first;
  pair[1u] = second;
  return pair;
}

}  // namespace

Bytes bytes_in(Napi::Value value) {
  void* data = nullptr;
  size_t size = 0, offset = 0;
  napi_typedarray_type type = napi_uint8_array;
  const napi_status status =
      value.IsTypedArray()
          ? napi_get_typedarray_info(value.Env(), value, &type, &size, &data, nullptr, &offset)
          : napi_get_arraybuffer_info(value.Env(), value, &data, &size);
  if (status != napi_ok || type != napi_uint8_array) {
    throw host::Error("INVALID_ARGUMENT", "Expected an ArrayBuffer or a Uint8Array");
  }
  if (size == 0) return {};
  auto* const first = static_cast<std::byte*>(data);
  return {first, static_cast<int64_t>(size), first - offset};
}

Held::Held(Napi::Array buffers) : buffers_(Napi::Persistent(buffers)), all_(buffers.Length()) {
  for (uint32_t i = 0; i < all_.size(); ++i) all_[i] = bytes_in(buffers.Get(i));
  const std::lock_guard lock(holders().mutex);
  holders().all.push_back(this);
}

Held::Held(Napi::Value first, Napi::Value second) : Held(pair_of(first, second)) {}

Held::~Held() {
  const std::lock_guard lock(holders().mutex);
  std::erase(holders().all, this);
}

bool Held::hand_to_users(const void* buffer, const std::shared_ptr<void>& owner) {
  const std::lock_guard lock(holders().mutex);
  bool is_used = false;
  for (Held* held : holders().all) {
    if (std::ranges::find(held->all_, buffer, &Bytes::buffer) == held->all_.end()) continue;
    held->owners_.push_back(owner);
    is_used = true;
  }
  return is_used;
}

}  // namespace tenstile::addon
