#include "addon/arguments.h"
#include "addon/errors.h"
#include "addon/exports.h"
#include "addon/job.h"
#include "cpu/instruction_set.h"
#include "cpu/plan/recent.h"

namespace tenstile::addon {
namespace {

Napi::Value instruction_sets(const Napi::CallbackInfo& info) {
  auto available = Napi::Array::New(info.Env());
  for (const cpu::InstructionSet* set : cpu::available_instruction_sets())
    available[available.Length()] = set->name;
  auto result = Napi::Object::New(info.Env());
  result["available"] = available;
  result["active"] = cpu::active_instruction_set().name;
  return result;
}

std::span<const double> to_words(Napi::Value value) {
  return to_elements<double>(value, napi_float64_array, "Expected a plan in a Float64Array");
}

// (words, buffers, threads, atOnce). Gives a promise, unless it ran at once.
Napi::Value run_plan(const Napi::CallbackInfo& info) {
  if (!info[1].IsArray()) throw host::Error("INVALID_ARGUMENT", "Expected an array of buffers");
  auto buffers = std::make_unique<Held>(info[1].As<Napi::Array>());
  std::vector<cpu::Slot> slots;
  slots.reserve(buffers->all().size());
  for (const Bytes& bytes : buffers->all()) slots.push_back({bytes.data, bytes.size});
  const host::Threads threads(static_cast<int>(to_integer(info[2], 1, INT32_MAX)));
  auto work = [plan = cpu::RecentPlan(to_words(info[0])), slots = std::move(slots), threads]() mutable {
    plan.run(slots, threads);
  };
  if (!info[3].ToBoolean()) return start_job(info.Env(), std::move(buffers), std::move(work));
  work();
  return {};
}

}  // namespace

void register_cpu(Napi::Env env, Napi::Object exports) {
  exports["instructionSets"] = Napi::Function::New<guarded<instruction_sets>>(env);
  exports["runPlan"] = Napi::Function::New<guarded<run_plan>>(env);
}

}  // namespace tenstile::addon
