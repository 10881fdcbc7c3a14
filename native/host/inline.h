#pragma once

// Leaves no copy for the linker to share between the builds for different instruction sets.
#define TENSTILE_INLINE [[gnu::always_inline]] inline
