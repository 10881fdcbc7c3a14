#include "cpu/ops/all.h"

namespace tenstile::cpu::TENSTILE_ISA {

constinit const List<InstructionGroup> kVectorInstructions = list_of(ops::kAll);

}  // namespace tenstile::cpu::TENSTILE_ISA
