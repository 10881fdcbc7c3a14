// A chip's buffers and programs, by id. It shields the driver from ids that are unknown or taken.
#pragma once

#include <functional>
#include <unordered_map>

#include "worker/protocol.h"

namespace tenstile::worker {

inline DriverError invalid(const std::string& message) { return {"INVALID_ARGUMENT", message}; }

// Launches, and puts the launch's name before the message of its failure.
void launch_named(Driver& driver, const Launch& launch);

class Resources {
 public:
  struct Buffer {
    uint32_t address;
    uint64_t bytes;
  };

  explicit Resources(Driver& driver) : driver_(driver) {}

  void allocate(const Allocate& allocation);
  // Does nothing for a buffer that does not exist.
  void free(BufferId id);
  void free_all();
  bool has(BufferId id) const { return buffers_.contains(id); }
  const Buffer& buffer(BufferId id) const;

  void build(ProgramId id, const Program& program);

  using AddressOf = std::function<uint32_t(uint32_t buffer)>;
  Launch bind(const Run& launch, const AddressOf& address_of) const;

 private:
  Driver& driver_;
  std::unordered_map<BufferId, Buffer> buffers_;
  std::unordered_map<ProgramId, uint64_t> cores_of_program_;
};

}  // namespace tenstile::worker
