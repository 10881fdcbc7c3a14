#include "cpu/instruction_set.h"

#include "cpu/convert.h"
#include "cpu/products.h"

#define TENSTILE_QUOTE(name) #name
#define TENSTILE_NAME_OF(name) TENSTILE_QUOTE(name)

namespace tenstile::cpu::TENSTILE_ISA {

extern constinit const InstructionSet kInstructionSet{
    .name = TENSTILE_NAME_OF(TENSTILE_ISA),
    .instructions = kVectorInstructions,
    .folds = kFolds,
    .copy_elements = copy_elements,
    .transpose_elements = transpose_elements,
    .read_elements = read_elements,
    .write_elements = write_elements,
    .normalize_rows = normalize_rows,
    .matmul = matmul,
    .repack = repack,
    .quantize = quantize,
    .quantized_matmul = quantized_matmul,
    .attention = attention,
    .convolve = convolve,
    .cumsum = cumsum,
    .sort_loops = kSortLoops,
    .logit_loops = kLogitLoops,
    .face_movers = face_movers,
};

}  // namespace tenstile::cpu::TENSTILE_ISA
