#include "addon/arguments.h"
#include "addon/errors.h"
#include "addon/exports.h"
#include "addon/job.h"
#include "layout/block_float.h"

namespace tenstile::addon {
namespace {

// (tiles, pages, tilesDown, tilesAcross, elementBytes, bits, pagesDown, threads)
Napi::Value quantize_tiles(const Napi::CallbackInfo& info) {
  const layout::Quantizing quantizing{to_integer(info[2]), to_integer(info[3]), to_integer(info[4]),
                                      to_integer(info[5]), to_integer(info[6])};
  const host::Threads threads(static_cast<int>(to_integer(info[7], 1, INT32_MAX)));
  const Bytes tiles = bytes_in(info[0]), pages = bytes_in(info[1]);
  quantizing.check(tiles.size, pages.size);
  auto work = [=] { layout::quantize_tiles(quantizing, tiles.data, pages.data, threads); };
  return start_job(info.Env(), std::make_unique<Held>(info[0], info[1]), work);
}

}  // namespace

void register_quantize(Napi::Env env, Napi::Object exports) {
  exports["quantizeTiles"] = Napi::Function::New<guarded<quantize_tiles>>(env);
}

}  // namespace tenstile::addon
