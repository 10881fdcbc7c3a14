#include "addon/arguments.h"
#include "addon/errors.h"
#include "addon/exports.h"
#include "addon/job.h"
#include "layout/tiles.h"

namespace tenstile::addon {
namespace {

host::DType to_dtype(Napi::Value value) {
  return static_cast<host::DType>(to_integer(value, 0, host::kDTypeCount - 1));
}

// (toTiles, rowMajor, tiles, batches, rows, columns, dtype, storedDType, threads). Gives a promise, unless it
// is done at once.
template <bool kAtOnce>
Napi::Value change_layout(const Napi::CallbackInfo& info) {
  const auto direction = info[0].ToBoolean() ? layout::Direction::kToTiles : layout::Direction::kFromTiles;
  const layout::Tiling tiling{to_integer(info[3]), to_integer(info[4]), to_integer(info[5]),
                              to_dtype(info[6]), to_dtype(info[7])};
  const host::Threads threads(static_cast<int>(to_integer(info[8], 1, INT32_MAX)));
  const Bytes row_major = bytes_in(info[1]), tiles = bytes_in(info[2]);
  tiling.check(row_major.size, tiles.size);
  auto work = [=] { layout::change_layout(tiling, direction, row_major.data, tiles.data, threads); };
  if (!kAtOnce) return start_job(info.Env(), std::make_unique<Held>(info[1], info[2]), work);
  work();
  return {};
}

}  // namespace

void register_layout(Napi::Env env, Napi::Object exports) {
  exports["changeLayout"] = Napi::Function::New<guarded<change_layout<false>>>(env);
  exports["changeLayoutNow"] = Napi::Function::New<guarded<change_layout<true>>>(env);
}

}  // namespace tenstile::addon
