#include "addon/errors.h"
#include "addon/exports.h"
#include "cpu/instruction_set.h"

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

}  // namespace

void register_cpu(Napi::Env env, Napi::Object exports) {
  exports["instructionSets"] = Napi::Function::New<guarded<instruction_sets>>(env);
}

}  // namespace tenstile::addon
