// The CPU path without Node, so that it can run under an emulator. redirect.js sends it the addon's calls.
//
// Everything on the two pipes is a packet: its size in bytes as a double, then the bytes. A request is a
// packet of settings, a packet of words, and the buffers. The answer is an error's code and message, and the
// buffers.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "cpu/plan/plan.h"
#include "host/error.h"

namespace tenstile {
namespace {

using Packet = std::vector<std::byte>;

Packet receive(FILE* from) {
  double size = 0;
  if (std::fread(&size, sizeof size, 1, from) != 1) std::exit(0);
  Packet packet(static_cast<size_t>(size));
  if (std::fread(packet.data(), 1, packet.size(), from) != packet.size()) std::exit(1);
  return packet;
}

template <typename Bytes>
void send(FILE* to, const Bytes& bytes) {
  const auto size = static_cast<double>(bytes.size());
  std::fwrite(&size, sizeof size, 1, to);
  std::fwrite(bytes.data(), 1, bytes.size(), to);
}

std::span<const double> numbers_in(const Packet& packet) {
  return {reinterpret_cast<const double*>(packet.data()), packet.size() / sizeof(double)};
}

void change_layout(std::span<const double> words, const std::vector<cpu::Slot>& slots,
                   const host::Threads& threads) {
  const std::vector<int64_t> given(words.begin(), words.end());
  const layout::Tiling tiling{given[1], given[2], given[3], static_cast<host::DType>(given[4]),
                              static_cast<host::DType>(given[5])};
  tiling.check(slots[0].bytes, slots[1].bytes);
  const auto direction = given[0] ? layout::Direction::kToTiles : layout::Direction::kFromTiles;
  layout::change_layout(tiling, direction, slots[0].data, slots[1].data, threads);
}

void answer(FILE* from, FILE* to) {
  const Packet settings = receive(from), words = receive(from);
  const bool is_plan = numbers_in(settings)[0] != 0;
  const host::Threads threads(static_cast<int>(numbers_in(settings)[1]));
  std::vector<Packet> buffers(static_cast<size_t>(numbers_in(settings)[2]));
  std::vector<cpu::Slot> slots;
  for (Packet& buffer : buffers) {
    buffer = receive(from);
    slots.push_back({buffer.data(), std::ssize(buffer)});
  }
  std::string code, message;
  try {
    if (is_plan) {
      cpu::Plan plan = cpu::decode_plan(numbers_in(words), slots);
      cpu::run_plan(plan, threads);
    } else {
      change_layout(numbers_in(words), slots, threads);
    }
  } catch (const host::Error& error) {
    code = error.code;
    message = error.what();
  }
  send(to, code);
  send(to, message);
  for (const Packet& buffer : buffers) send(to, buffer);
  std::fflush(to);
}

}  // namespace
}  // namespace tenstile

int main(int /*count*/, char** paths) {
  FILE* requests = std::fopen(paths[1], "rb");
  FILE* answers = std::fopen(paths[2], "wb");
  for (;;) tenstile::answer(requests, answers);
}
