#include <napi.h>

#include "addon/exports.h"

namespace tenstile::addon {
namespace {

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  register_memory(env, exports);
  register_numberings(env, exports);
  register_layout(env, exports);
  register_quantize(env, exports);
  register_cpu(env, exports);
  register_logits(env, exports);
  register_worker(env, exports);
  return exports;
}

}  // namespace

NODE_API_MODULE(tenstile, initialize)

}  // namespace tenstile::addon
