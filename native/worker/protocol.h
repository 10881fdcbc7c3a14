// The messages between lib/drivers/protocol.ts and a worker. A request is a chip's index and a run of
// commands, each its index in `Command` and then its fields. Numbers are little-endian; a list or a text
// starts with its length.
#pragma once

#include <variant>

#include "worker/driver.h"

namespace tenstile::worker {

// Begins a use of the chip: frees what an earlier use left, and asks for the chip's description.
struct Attach {};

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

using Command = std::variant<Attach, Allocate, Free, Write, Read, Build, Run, Wait>;

struct Request {
  uint32_t chip;
  std::vector<Command> commands;
};

struct Answer {
  std::optional<DriverError> error;
  std::optional<ChipInfo> info;
  std::map<std::string, uint64_t> counters;
  uint64_t shared_bytes = 0;
};

// Throws a DriverError if any part of the request is malformed, so that none of it runs.
Request parse_request(std::span<const std::byte> bytes, uint32_t chips);

std::string encode_answer(const Answer& answer);

}  // namespace tenstile::worker
