// The parts of the addon. Each adds its functions to `exports`.
#pragma once

#include <napi.h>

namespace tenstile::addon {

void register_memory(Napi::Env env, Napi::Object exports);
void register_numberings(Napi::Env env, Napi::Object exports);
void register_layout(Napi::Env env, Napi::Object exports);
void register_quantize(Napi::Env env, Napi::Object exports);
void register_cpu(Napi::Env env, Napi::Object exports);
void register_logits(Napi::Env env, Napi::Object exports);
void register_worker(Napi::Env env, Napi::Object exports);

}  // namespace tenstile::addon
