#include "cpu/instruction_set.h"

#include "cpu/simd.h"

#define TENSTILE_QUOTE(name) #name
#define TENSTILE_NAME_OF(name) TENSTILE_QUOTE(name)

namespace tenstile::cpu::TENSTILE_ISA {

extern constinit const InstructionSet kInstructionSet{
    .name = TENSTILE_NAME_OF(TENSTILE_ISA),
    .face_movers = face_movers,
};

}  // namespace tenstile::cpu::TENSTILE_ISA
