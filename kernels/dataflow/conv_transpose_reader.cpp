// Reads the panels of a transposed convolution, whose pixels lie a stride apart in the result.
#include "dataflow/windows.h"

namespace tenstile {

struct TransposedSide : Side {
  using Side::Side;

  Run run_of(Span windows, uint32_t tap) const {
    // Places in the result are counted from before the padding is cut.
    const uint32_t start = windows.first + padding;
    const uint32_t place = tap * dilation;
    const uint32_t first = steps_before(start, place);
    const uint32_t end = lesser(length, steps_before(start + windows.count, place));
    return {clipped(first, end, end), place + first * stride - start, stride, first, 1};
  }
};

}  // namespace tenstile

void kernel_main() { tenstile::read_panels<tenstile::Windows<tenstile::TransposedSide>>(); }
