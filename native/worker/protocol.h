// The messages between lib/drivers/protocol.ts and a worker. A request is a run of commands, each its index
// in `Command` and then its fields. Numbers are little-endian; a list or a text starts with its length.
#pragma once

#include <variant>

#include "worker/driver.h"

namespace tenstile::worker {

struct Describe {};

struct Allocate {
  BufferId buffer;
  uint32_t page_bytes;
  uint32_t pages;
};

struct Free {
  BufferId buffer;
};

struct Write {
  BufferId buffer;
};

struct Read {
  BufferId buffer;
};

struct Build {
  ProgramId id;
  Program program;
};

// Kernel arguments whose buffers have not yet become addresses.
struct UnboundArguments {
  std::vector<BufferId> buffers;
  std::vector<uint32_t> common;
  std::vector<uint32_t> per_core;
};

struct Run {
  ProgramId program;
  UnboundArguments reader;
  UnboundArguments writer;
  UnboundArguments compute;
};

struct Wait {};

using Command = std::variant<Describe, Allocate, Free, Write, Read, Build, Run, Wait>;

struct Answer {
  std::optional<DriverError> error;
  std::optional<ChipInfo> info;
  std::map<std::string, uint64_t> counters;
  uint64_t shared_bytes = 0;
};

// Throws a DriverError if any part of the request is malformed, so that none of it runs.
std::vector<Command> parse_request(std::span<const std::byte> request);

std::string encode_answer(const Answer& answer);

}  // namespace tenstile::worker
