// The messages between lib/backends/tenstorrent/driver/protocol.ts and a worker. A request is a chip's index
// and a run of commands, each its index in `Command` and then its fields. Numbers are little-endian; a list
// or a text starts with its length.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>
#include <variant>

#include "worker/driver.h"

namespace tenstile::worker {

// Begins a use of the chip: frees what an earlier use left, and asks for the chip's description.
struct Attach {};

struct Allocate {
  BufferId buffer;
  BufferLayout layout;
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

// Writes a small buffer from the message itself. A run is how many zero words come first, how many words it
// has, and those. What no run covers is zero.
struct Fill {
  BufferId buffer;
  std::vector<uint32_t> runs;
};

// Adds the first bytes of a small buffer to what the answer has in shared memory.
struct Peek {
  BufferId buffer;
  uint32_t bytes;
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
  std::vector<uint32_t> addresses_at;
};

struct Run {
  ProgramId program;
  UnboundArguments reader;
  UnboundArguments writer;
  UnboundArguments compute;
  std::string name;
  std::vector<BufferId> outputs;
};

struct Wait {};

using PlanId = uint32_t;

// In its launches a buffer is a place in a table: first the operands, and then the temporaries.
struct KeepPlan {
  PlanId id;
  uint32_t operands;
  std::vector<Allocate> temporaries;
  std::vector<Run> launches;
};

struct RunPlan {
  PlanId id;
  std::vector<uint32_t> changes;  // Pairs of an operand's place and its new buffer.
};

struct DropPlan {
  PlanId id;
};

using Command = std::variant<Attach, Allocate, Free, Write, Read, Build, Run, Wait, Fill, Peek, KeepPlan,
                             RunPlan, DropPlan>;

template <typename One, typename... All>
constexpr uint32_t index_in(std::type_identity<std::variant<All...>> /*variant*/) {
  constexpr std::array kMatches{std::is_same_v<One, All>...};
  return std::ranges::find(kMatches, true) - kMatches.begin();
}

// A command's number in a request. TypeScript reads it from the addon: see addon/numberings.cpp.
template <typename One>
inline constexpr uint32_t kNumberOf = index_in<One>(std::type_identity<Command>{});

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
