#include <napi.h>

namespace tenstile::addon {
namespace {

Napi::Object initialize(Napi::Env /*env*/, Napi::Object exports) { return exports; }

}  // namespace

NODE_API_MODULE(tenstile, initialize)

}  // namespace tenstile::addon
