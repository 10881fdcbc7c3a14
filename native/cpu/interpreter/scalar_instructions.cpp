#include "cpu/ops/all.h"

namespace tenstile::cpu {

List<InstructionGroup> scalar_instructions() { return list_of(scalar::ops::kAll); }

}  // namespace tenstile::cpu
