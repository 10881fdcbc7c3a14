// How the addon and a worker process are joined. What they say to each other is in protocol.h.
#pragma once

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>

namespace tenstile::worker {

// A worker starts with these open: a stream socket for messages, and a memfd for tensor bytes.
constexpr int kSocketDescriptor = 3;
constexpr int kSharedMemoryDescriptor = 4;

// A new process is in Node's group for a moment, where these signals to the group would reach it. So a worker
// starts with them blocked, and discards any that came.
inline constexpr std::array kSignalsToNode{SIGHUP, SIGINT, SIGTERM};

// A worker ends this long after the hangup at the latest, whether or not it has closed its device.
constexpr std::chrono::seconds kTimeToClose{20};

constexpr uint32_t kMaxMessageBytes = 256U << 20;

// Precedes each request and each answer.
struct FrameHeader {
  uint64_t message_bytes = 0;
  uint64_t shared_bytes = 0;  // How much of the shared memory goes with the message.
};

}  // namespace tenstile::worker
