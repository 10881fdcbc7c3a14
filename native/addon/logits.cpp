#include <span>

#include "addon/arguments.h"
#include "addon/errors.h"
#include "addon/exports.h"
#include "cpu/instruction_set.h"

namespace tenstile::addon {
namespace {

std::span<float> to_floats(Napi::Value value) {
  return to_elements<float>(value, napi_float32_array, "Expected a Float32Array");
}

Napi::Value largest_logit(const Napi::CallbackInfo& info) {
  const auto logits = to_floats(info[0]);
  return Napi::Number::New(
      info.Env(), cpu::active_instruction_set().logit_loops.largest(logits.data(), std::ssize(logits)));
}

// (logits, largest, temperature, weights)
Napi::Value weigh_logits(const Napi::CallbackInfo& info) {
  const auto logits = to_floats(info[0]), weights = to_floats(info[3]);
  if (weights.size() != logits.size() || !info[1].IsNumber() || !info[2].IsNumber())
    throw host::Error("INVALID_ARGUMENT", "Expected two numbers, and a weight for each logit");
  cpu::active_instruction_set().logit_loops.weigh(logits.data(), std::ssize(logits),
                                                  info[1].As<Napi::Number>().FloatValue(),
                                                  info[2].As<Napi::Number>().DoubleValue(), weights.data());
  return {};
}

}  // namespace

void register_logits(Napi::Env env, Napi::Object exports) {
  exports["largestLogit"] = Napi::Function::New<guarded<largest_logit>>(env);
  exports["weighLogits"] = Napi::Function::New<guarded<weigh_logits>>(env);
}

}  // namespace tenstile::addon
