// How a kernel reaches memory. A position counts elements in the row-major order of the shape that is walked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cpu/problem.h"

namespace tenstile::cpu {

// One of a plan's buffers. A temporary has data only while kernels need it.
struct Slot {
  std::byte* data = nullptr;
  int64_t bytes = 0;
};

struct Axis {
  int64_t length, stride;
};

// A view of a slot. Offsets and strides count elements.
struct Walk {
  const Slot* slot;
  DType dtype;
  int64_t offset;
  int rank;
  Axis axes[kMaxRank];

  // Evenly spaced elements, up to the end of the innermost axis.
  struct Run {
    int64_t offset, length;
  };

  // Leaves the fewest axes that give the same elements, and at least one. The rest need this done.
  void merge_axes();

  const Axis& inner() const { return axes[rank - 1]; }
  std::byte* address(int64_t element) const { return slot->data + element * bytes_of(dtype); }
  Run run_at(int64_t position) const;
  void list_offsets(int64_t position, int64_t count, int64_t* offsets) const;
};

// See Lookup in lib/compiler/kernel.ts.
struct Lookup {
  Walk indices;
  Axis axis;
  // A store adds to what is there.
  bool accumulates = false;

  // Throws OUT_OF_RANGE for an index outside the axis.
  int64_t displacement(int64_t index_offset) const;
};

struct Access {
  Walk walk;
  std::optional<Lookup> lookup;
  // Whether values are as in memory, and not widened to their compute type.
  bool is_verbatim;

  int64_t value_bytes() const { return is_verbatim ? bytes_of(walk.dtype) : compute_bytes_of(walk.dtype); }

  // Where these values already lie side by side, if they do.
  std::byte* adjacent(int64_t position, int64_t count) const;

  // These two take up to kBlock values.
  void read(int64_t position, int64_t count, std::byte* values) const;
  void write(int64_t position, int64_t count, const std::byte* values) const;
};

}  // namespace tenstile::cpu
