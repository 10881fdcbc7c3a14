// The numbers that stand for names in plans and in a worker's messages. TypeScript reads them from here and
// has none of its own, so the two sides cannot differ.
#include <map>
#include <string>

#include "addon/errors.h"
#include "addon/exports.h"
#include "cpu/plan/plan.h"
#include "worker/protocol.h"

namespace tenstile::addon {
namespace {

using Numbering = std::map<std::string, int64_t>;

template <typename Enum>
Numbering by_value(std::initializer_list<std::pair<const char*, Enum>> named) {
  Numbering numbers;
  for (const auto& [name, value] : named) numbers[name] = static_cast<int64_t>(value);
  return numbers;
}

// Where a name is listed twice, the later entry wins.
template <auto Names>
Numbering by_place() {
  Numbering numbers;
  int64_t place = 0;
  for (const std::string& name : Names()) numbers[name] = place++;
  return numbers;
}

Numbering dtypes() {
  using enum host::DType;
  return by_value<host::DType>({{"bool", kBool},
                                {"u8", kU8},
                                {"i8", kI8},
                                {"u16", kU16},
                                {"i16", kI16},
                                {"u32", kU32},
                                {"i32", kI32},
                                {"u64", kU64},
                                {"i64", kI64},
                                {"f8e4m3", kF8e4m3},
                                {"f8e5m2", kF8e5m2},
                                {"f16", kF16},
                                {"bf16", kBf16},
                                {"f32", kF32},
                                {"f64", kF64},
                                {"c64", kC64},
                                {"c128", kC128}});
}

Numbering steps() {
  using enum cpu::Step::Kind;
  return by_value<cpu::Step::Kind>(
      {{"load", kLoad}, {"constant", kConstant}, {"anchor", kAnchor}, {"instruction", kInstruction}});
}

Numbering accesses() {
  using enum cpu::AccessKind;
  return by_value<cpu::AccessKind>(
      {{"strided", kStrided}, {"indexed", kIndexed}, {"accumulating", kAccumulating}});
}

Numbering normalizations() {
  using enum cpu::NormalizeOp;
  return by_value<cpu::NormalizeOp>(
      {{"softmax", kSoftmax}, {"logSoftmax", kLogSoftmax}, {"layerNorm", kLayerNorm}, {"rmsNorm", kRmsNorm}});
}

Numbering commands() {
  using namespace worker;
  return {
      {"attach", kNumberOf<Attach>},    {"allocate", kNumberOf<Allocate>}, {"free", kNumberOf<Free>},
      {"write", kNumberOf<Write>},      {"read", kNumberOf<Read>},         {"build", kNumberOf<Build>},
      {"launch", kNumberOf<Run>},       {"wait", kNumberOf<Wait>},         {"fill", kNumberOf<Fill>},
      {"peek", kNumberOf<Peek>},        {"keepPlan", kNumberOf<KeepPlan>}, {"runPlan", kNumberOf<RunPlan>},
      {"dropPlan", kNumberOf<DropPlan>}};
}

Numbering chips() {
  using enum worker::Chip;
  return by_value<worker::Chip>({{"wormhole", Wormhole}, {"blackhole", Blackhole}});
}

Numbering tile_formats() {
  using enum worker::TileFormat;
  return by_value<worker::TileFormat>({{"f32", F32},
                                       {"bf16", Bf16},
                                       {"i32", I32},
                                       {"u32", U32},
                                       {"u16", U16},
                                       {"bfp8_b", Bfp8B},
                                       {"bfp4_b", Bfp4B}});
}

Numbering memories() {
  using enum worker::Memory;
  return by_value<worker::Memory>({{"dram", Dram}, {"l1", L1}});
}

Numbering fidelities() {
  using enum worker::Fidelity;
  return by_value<worker::Fidelity>({{"LoFi", LoFi}, {"HiFi2", HiFi2}, {"HiFi3", HiFi3}, {"HiFi4", HiFi4}});
}

template <auto Make>
Napi::Value to_object(const Napi::CallbackInfo& info) {
  auto object = Napi::Object::New(info.Env());
  for (const auto& [name, number] : Make()) object[name] = static_cast<double>(number);
  return object;
}

// A function, since some depend on the instruction set, and choosing that may fail.
template <auto Make>
Napi::Function reader_of(Napi::Env env) {
  return Napi::Function::New<guarded<to_object<Make>>>(env);
}

}  // namespace

void register_numberings(Napi::Env env, Napi::Object exports) {
  auto numberings = Napi::Object::New(env);
  numberings["dtype"] = reader_of<dtypes>(env);
  numberings["kernel"] = reader_of<by_place<cpu::kernel_names>>(env);
  numberings["instruction"] = reader_of<by_place<cpu::instruction_names>>(env);
  numberings["fold"] = reader_of<by_place<cpu::fold_names>>(env);
  numberings["step"] = reader_of<steps>(env);
  numberings["access"] = reader_of<accesses>(env);
  numberings["normalization"] = reader_of<normalizations>(env);
  numberings["command"] = reader_of<commands>(env);
  numberings["chip"] = reader_of<chips>(env);
  numberings["tileFormat"] = reader_of<tile_formats>(env);
  numberings["memory"] = reader_of<memories>(env);
  numberings["fidelity"] = reader_of<fidelities>(env);
  exports["numberings"] = numberings;
}

}  // namespace tenstile::addon
