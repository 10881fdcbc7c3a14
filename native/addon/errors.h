#pragma once

#include <napi.h>

#include <exception>
#include <new>

#include "host/error.h"

namespace tenstile::addon {

// An Error with the `code` that lib/addon/addon.ts looks for.
inline napi_value to_js_error(napi_env env, const std::exception& error) {
  const char* code = dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "OUT_OF_MEMORY" : "INTERNAL";
  if (const auto* ours = dynamic_cast<const host::Error*>(&error)) code = ours->code;
  napi_value result = nullptr;
  napi_create_error(env, Napi::String::New(env, code), Napi::String::New(env, error.what()), &result);
  return result;
}

// Wraps an exported function so that no C++ exception can end the process.
template <Napi::Value (*Function)(const Napi::CallbackInfo&)>
Napi::Value guarded(const Napi::CallbackInfo& info) {
  try {
    return Function(info);
  } catch (const std::exception& error) {
    napi_throw(info.Env(), to_js_error(info.Env(), error));
    return {};
  }
}

}  // namespace tenstile::addon
