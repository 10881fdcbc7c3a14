#include "addon/job.h"

#include <memory>
#include <utility>

#include "addon/errors.h"

namespace tenstile::addon {
namespace {

struct Job {
  std::unique_ptr<Held> buffers;
  std::function<void()> work;
  std::exception_ptr failure = nullptr;
  napi_deferred promise = nullptr;
  napi_async_work handle = nullptr;
};

void execute(napi_env /*env*/, void* data) {
  Job& job = *static_cast<Job*>(data);
  try {
    job.work();
  } catch (...) {
    job.failure = std::current_exception();
  }
}

// In a worker thread that is being terminated the promise cannot be settled, and nobody is left to tell.
void complete(napi_env env, napi_status /*status*/, void* data) {
  const std::unique_ptr<Job> job(static_cast<Job*>(data));
  napi_delete_async_work(env, job->handle);
  try {
    if (job->failure) std::rethrow_exception(job->failure);
    napi_resolve_deferred(env, job->promise, Napi::Env(env).Undefined());
  } catch (const std::exception& error) {
    napi_reject_deferred(env, job->promise, to_js_error(env, error));
  }
}

}  // namespace

Napi::Value start_job(Napi::Env env, std::unique_ptr<Held> buffers, std::function<void()> work) {
  auto job = std::make_unique<Job>(Job{std::move(buffers), std::move(work)});
  const auto name = Napi::String::New(env, "tenstile");
  napi_value promise = nullptr;
  if (napi_create_promise(env, &job->promise, &promise) != napi_ok ||
      napi_create_async_work(env, nullptr, name, execute, complete, job.get(), &job->handle) != napi_ok) {
    throw host::Error("INTERNAL", "Node would not start a job");
  }
  napi_async_work handle = job.release()->handle;
  napi_queue_async_work(env, handle);
  return {env, promise};
}

}  // namespace tenstile::addon
