// ArrayBuffers over pooled memory, reserved addresses and files.
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "addon/arguments.h"
#include "addon/errors.h"
#include "addon/exports.h"
#include "addon/held.h"

namespace tenstile::addon {
namespace {

// An ArrayBuffer's share of a block or a mapping. Releasing empties it; the buffer's finalizer, some time
// later, deletes it.
struct Share {
  std::shared_ptr<void> owner;
  // The owner, if it is one.
  host::Reservation* reservation = nullptr;
};

// Buffers by their first byte.
struct Ledger {
  std::mutex mutex;
  std::unordered_map<const void*, Share*> pooled;
};

Ledger& ledger() {
  static auto* const instance = new Ledger;
  return *instance;
}

void finalize(Napi::Env /*env*/, void* data, Share* share) {
  const std::unique_ptr<Share> owned(share);
  const std::lock_guard lock(ledger().mutex);
  if (!share->owner) return;
  ledger().pooled.erase(data);
  // When a worker thread ends, even buffers that a job refers to are finalized.
  Held::hand_to_users(data, share->owner);
}

// V8 counts the length of such a buffer towards its next collection.
Napi::Value lend(Napi::Env env, Share lent, std::byte* data, int64_t bytes) {
  auto* share = new Share(std::move(lent));
  const auto buffer = Napi::ArrayBuffer::New(env, data, bytes, finalize, share);
  const std::lock_guard lock(ledger().mutex);
  ledger().pooled[data] = share;
  return buffer;
}

Napi::Value allocate(const Napi::CallbackInfo& info) {
  const int64_t bytes = to_integer(info[0], 1);
  const auto block = std::make_shared<host::Block>(bytes);
  return lend(info.Env(), {block}, block->data(), bytes);
}

Napi::Value reserve(const Napi::CallbackInfo& info) {
  const int64_t bytes = to_integer(info[0], 1);
  const auto reservation = std::make_shared<host::Reservation>(bytes);
  return lend(info.Env(), {reservation, reservation.get()}, reservation->data(), bytes);
}

// (buffer, bytes)
Napi::Value claim(const Napi::CallbackInfo& info) {
  const Bytes buffer = bytes_in(info[0]);
  const int64_t bytes = to_integer(info[1], 0, buffer.size);
  const std::lock_guard lock(ledger().mutex);
  const auto found = ledger().pooled.find(buffer.data);
  if (found == ledger().pooled.end() || found->second->reservation == nullptr)
    throw host::Error("INVALID_ARGUMENT", "Expected a buffer that was reserved");
  found->second->reservation->claim(bytes);
  return {};
}

// (descriptor, lengths). Gives a buffer for each part of a file, which they fill in order.
Napi::Value map_file(const Napi::CallbackInfo& info) {
  const auto descriptor = static_cast<int>(to_integer(info[0], 0, INT32_MAX));
  if (!info[1].IsArray()) throw host::Error("INVALID_ARGUMENT", "Expected an array of lengths");
  const auto lengths = info[1].As<Napi::Array>();
  struct stat status{};
  void* data = fstat(descriptor, &status) == 0
                   ? mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0)
                   : MAP_FAILED;
  if (data == MAP_FAILED)
    throw host::Error("IO_ERROR", std::string("Cannot map a file: ") + std::strerror(errno));
  host::ask_for_huge_pages(data, status.st_size);
  const std::shared_ptr<void> mapping(data, [size = status.st_size](void* start) { munmap(start, size); });
  auto parts = Napi::Array::New(info.Env());
  int64_t offset = 0;
  for (uint32_t i = 0; i < lengths.Length(); ++i) {
    const int64_t length = to_integer(lengths.Get(i), 1, status.st_size - offset);
    parts[i] = lend(info.Env(), {mapping}, static_cast<std::byte*>(data) + offset, length);
    offset += length;
  }
  return parts;
}

// Whether the buffer may now be detached. V8 would free its own memory under a job that uses it.
bool give_back(const void* data) {
  const std::lock_guard lock(ledger().mutex);
  const auto entry = ledger().pooled.extract(data);
  if (!entry) return !Held::hand_to_users(data, nullptr);
  Held::hand_to_users(data, std::exchange(entry.mapped()->owner, nullptr));
  return true;
}

Napi::Value release(const Napi::CallbackInfo& info) {
  if (!info[0].IsArrayBuffer()) throw host::Error("INVALID_ARGUMENT", "Expected an ArrayBuffer to release");
  auto buffer = info[0].As<Napi::ArrayBuffer>();
  if (buffer.ByteLength() > 0 && give_back(buffer.Data())) buffer.Detach();
  return {};
}

Napi::Value report_external_memory(const Napi::CallbackInfo& info) {
  Napi::MemoryManagement::AdjustExternalMemory(info.Env(), to_integer(info[0], -kLargestExactInteger));
  return {};
}

Napi::Value release_stale(const Napi::CallbackInfo& /*info*/) {
  host::release_stale_memory();
  return {};
}

Napi::Value release_idle(const Napi::CallbackInfo& /*info*/) {
  host::release_idle_memory();
  return {};
}

Napi::Value memory_use(const Napi::CallbackInfo& info) {
  const host::MemoryUse use = host::memory_use();
  auto result = Napi::Object::New(info.Env());
  result["lent"] = static_cast<double>(use.lent);
  result["idle"] = static_cast<double>(use.idle);
  return result;
}

}  // namespace

void register_memory(Napi::Env env, Napi::Object exports) {
  exports["allocate"] = Napi::Function::New<guarded<allocate>>(env);
  exports["reserve"] = Napi::Function::New<guarded<reserve>>(env);
  exports["claim"] = Napi::Function::New<guarded<claim>>(env);
  exports["mapFile"] = Napi::Function::New<guarded<map_file>>(env);
  exports["release"] = Napi::Function::New<guarded<release>>(env);
  exports["reportExternalMemory"] = Napi::Function::New<guarded<report_external_memory>>(env);
  exports["releaseStale"] = Napi::Function::New<guarded<release_stale>>(env);
  exports["releaseIdle"] = Napi::Function::New<guarded<release_idle>>(env);
  exports["memoryUse"] = Napi::Function::New<guarded<memory_use>>(env);
}

}  // namespace tenstile::addon
