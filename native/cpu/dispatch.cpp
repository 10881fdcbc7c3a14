// Chooses among the builds for different instruction sets.
#include <cstdlib>
#include <string>
#include <vector>

#include "cpu/instruction_set.h"
#include "host/error.h"

#define TENSTILE_DECLARE_BUILD(name)           \
  namespace name {                             \
  extern const InstructionSet kInstructionSet; \
  }

namespace tenstile::cpu {

TENSTILE_DECLARE_BUILD(baseline)
TENSTILE_DECLARE_BUILD(avx2)
TENSTILE_DECLARE_BUILD(avx512)
TENSTILE_DECLARE_BUILD(neon)

namespace {

std::vector<const InstructionSet*> detect() {
  std::vector<const InstructionSet*> sets;
#if defined(TENSTILE_WITH_BASELINE)
  sets.push_back(&baseline::kInstructionSet);
#endif
#if defined(TENSTILE_WITH_AVX2)
  // Every processor with these two has F16C as well.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) sets.push_back(&avx2::kInstructionSet);
#endif
#if defined(TENSTILE_WITH_AVX512)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    sets.push_back(&avx512::kInstructionSet);
  }
#endif
#if defined(TENSTILE_WITH_NEON)
  sets.push_back(&neon::kInstructionSet);
#endif
  return sets;
}

const InstructionSet& choose() {
  const char* variable = std::getenv("TENSTILE_ISA");
  const std::string wanted = variable == nullptr ? "" : variable;
  const InstructionSet* chosen = nullptr;
  std::string names;
  for (const InstructionSet* set : available_instruction_sets()) {
    if (wanted.empty() || wanted == set->name) chosen = set;
    names += (names.empty() ? "" : ", ") + std::string(set->name);
  }
  if (chosen != nullptr) return *chosen;
  throw host::Error("UNSUPPORTED",
                    "TENSTILE_ISA is \"" + wanted + "\", but this machine can run only: " + names);
}

}  // namespace

List<const InstructionSet*> available_instruction_sets() {
  static const auto* const sets = new std::vector(detect());
  return {sets->data(), static_cast<int64_t>(sets->size())};
}

const InstructionSet& active_instruction_set() {
  static const InstructionSet& chosen = choose();
  return chosen;
}

}  // namespace tenstile::cpu
