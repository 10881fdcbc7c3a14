#include <sys/file.h>

#include <array>
#include <memory>

#include "addon/exports.h"
#include "supervisor/supervisor.h"

namespace tenstile::addon {
namespace {

using supervisor::Event;
using supervisor::Report;

constexpr std::array kEventNames{"answered", "closed", "lost", "timedOut", "notStarted"};

template <typename Convert>
auto list_of(const Napi::Value& value, Convert convert) {
  const auto array = value.As<Napi::Array>();
  std::vector<std::invoke_result_t<Convert, Napi::Value>> items(array.Length());
  for (uint32_t index = 0; index < items.size(); ++index) items[index] = convert(array.Get(index));
  return items;
}

std::string text_of(const Napi::Value& value) { return value.As<Napi::String>(); }

// JavaScript may close its own descriptor as soon as the call returns.
supervisor::Descriptor descriptor_of(const Napi::Value& value) {
  try {
    return supervisor::Descriptor::copy_of(value.As<Napi::Number>());
  } catch (const std::system_error& error) {
    throw Napi::Error::New(value.Env(), error.what());
  }
}

std::span<std::byte> span_of(const Napi::Value& value) {
  auto array = value.As<Napi::Uint8Array>();
  return std::as_writable_bytes(std::span(array.Data(), array.ByteLength()));
}

// A supervisor as JavaScript sees it. It holds the event loop open only while a report is awaited.
class Worker {
 public:
  void start(Napi::Env env, supervisor::CommandLine command, const Napi::Function& listener,
             const std::shared_ptr<Worker>& self) {
    // The listener's finalizer holds `self`, so reports that are still queued never outlive this object.
    reports_ =
        Reports::New(env, listener, "tenstile worker", 0, 1, this, [self](Napi::Env, void*, Worker*) {});
    try {
      supervisor_ = std::make_unique<supervisor::Supervisor>(std::move(command), [this](Report report) {
        auto* queued = new Report(std::move(report));
        if (reports_.NonBlockingCall(queued) != napi_ok) delete queued;
      });
    } catch (const std::system_error& error) {
      reports_.Release();
      throw Napi::Error::New(env, error.what());
    }
    // Hooks run last to first: when a thread is terminated, this one runs while `reports_` still exists.
    napi_add_env_cleanup_hook(env, stop, this);
  }

  void send(const Napi::CallbackInfo& info) {
    if (!supervisor_) return;
    const auto message = span_of(info[0]);
    supervisor_->submit({{reinterpret_cast<const char*>(message.data()), message.size()},
                         span_of(info[1]),
                         span_of(info[2]),
                         std::chrono::milliseconds(info[3].As<Napi::Number>().Int64Value())});
    reports_.Ref(info.Env());
  }

  void close(Napi::Env env) {
    if (!supervisor_) return;
    supervisor_->close();
    reports_.Ref(env);
  }

 private:
  static void stop(void* worker) {
    static_cast<Worker*>(worker)->supervisor_.reset();
    static_cast<Worker*>(worker)->reports_.Release();
  }

  static void deliver(Napi::Env env, Napi::Function listener, Worker* worker, Report* queued) {
    const std::unique_ptr<Report> report(queued);
    if (env == nullptr || !worker->supervisor_) return;
    worker->reports_.Unref(env);
    if (report->event != Event::Answered) {
      napi_remove_env_cleanup_hook(env, stop, worker);
      stop(worker);
    }
    // The plain C calls fail quietly on a thread that is being terminated, where the C++ ones would throw.
    std::array<napi_value, 3> values{};
    auto& [event, message, log] = values;
    napi_create_string_utf8(env, kEventNames.at(static_cast<size_t>(report->event)), NAPI_AUTO_LENGTH,
                            &event);
    napi_create_string_utf8(env, report->log.data(), report->log.size(), &log);
    if (napi_create_buffer_copy(env, report->message.size(), report->message.data(), nullptr, &message) !=
        napi_ok)
      return;
    napi_call_function(env, listener, listener, values.size(), values.data(), nullptr);
  }

  using Reports = Napi::TypedThreadSafeFunction<Worker, Report, deliver>;

  Reports reports_;
  std::unique_ptr<supervisor::Supervisor> supervisor_;
};

Napi::Value start_worker(const Napi::CallbackInfo& info) {
  const Napi::Env env = info.Env();
  const auto worker = std::make_shared<Worker>();
  worker->start(env, {list_of(info[0], text_of), list_of(info[1], text_of), list_of(info[2], descriptor_of)},
                info[3].As<Napi::Function>(), worker);
  auto handle = Napi::Object::New(env);
  handle["send"] = Napi::Function::New(env, [worker](const Napi::CallbackInfo& call) { worker->send(call); });
  handle["close"] =
      Napi::Function::New(env, [worker](const Napi::CallbackInfo& call) { worker->close(call.Env()); });
  return handle;
}

Napi::Value try_lock(const Napi::CallbackInfo& info) {
  const bool locked = flock(info[0].As<Napi::Number>(), LOCK_EX | LOCK_NB) == 0;
  if (!locked && errno != EWOULDBLOCK)
    throw Napi::Error::New(info.Env(), std::generic_category().message(errno));
  return Napi::Boolean::New(info.Env(), locked);
}

}  // namespace

void register_worker(Napi::Env env, Napi::Object exports) {
  exports["startWorker"] = Napi::Function::New(env, start_worker);
  exports["tryLock"] = Napi::Function::New(env, try_lock);
}

}  // namespace tenstile::addon
