#pragma once

#include <unordered_map>

#include "worker/protocol.h"

namespace tenstile::worker {

// Runs commands on a driver, which it shields from unknown ids and from transfers of the wrong size.
class Executor {
 public:
  explicit Executor(Driver& driver) : driver_(driver) {}

  Answer execute(const std::vector<Command>& commands, std::span<std::byte> shared);

 private:
  struct Buffer {
    uint32_t address;
    uint64_t bytes;
  };

  void run(const Attach& command);
  void run(const Allocate& command);
  void run(const Free& command);
  void run(const Write& command);
  void run(const Read& command);
  void run(const Build& command);
  void run(const Run& command);
  void run(const Wait& command);

  template <typename Step>
  void attempt(const Step& step);
  const Buffer& buffer(BufferId id) const;
  std::span<std::byte> shared_for(BufferId id) const;
  KernelArguments bind(const UnboundArguments& arguments, uint64_t cores) const;

  Driver& driver_;
  std::unordered_map<BufferId, Buffer> buffers_;
  std::unordered_map<ProgramId, uint64_t> cores_of_program_;
  std::span<std::byte> shared_;
  Answer answer_;
};

}  // namespace tenstile::worker
