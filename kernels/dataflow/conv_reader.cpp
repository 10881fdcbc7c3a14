// Reads the panels of a convolution, whose windows lie a stride apart in the image.
#include "dataflow/windows.h"

namespace tenstile {

struct ForwardSide : Side {
  using Side::Side;

  Run run_of(Span windows, uint32_t tap) const {
    // From the start of the padding.
    const uint32_t place = windows.first * stride + tap * dilation;
    const uint32_t first = steps_before(padding, place);
    const uint32_t end = lesser(windows.count, steps_before(padding + length, place));
    return {clipped(first, end, end), first, 1, place + first * stride - padding, stride};
  }
};

}  // namespace tenstile

void kernel_main() { tenstile::read_panels<tenstile::Windows<tenstile::ForwardSide>>(); }
