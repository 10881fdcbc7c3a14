#include "emulator/banks.h"

#include <algorithm>
#include <cstring>

#include "emulator/fault.h"

namespace tenstile::emulator {
namespace {

uint64_t divide_up(uint64_t value, uint64_t divisor) { return (value + divisor - 1) / divisor; }

}  // namespace

std::byte* Banks::Buffer::page(uint32_t index) {
  std::byte* start = &bytes[size_t{index} * page_bytes];
  if (!touched[index]) poison(start, page_bytes);
  touched[index] = true;
  return start;
}

void Banks::check_bounds(const Buffer& buffer, uint64_t page, uint32_t offset, uint32_t length) const {
  if (page < buffer.pages && uint64_t{offset} + length <= buffer.page_bytes) return;
  fault({"page ", page, ", bytes ", offset, " to ", uint64_t{offset} + length,
         ", is out of bounds: ", model_.name, " buffer ", buffer.id, " has ", buffer.pages, " pages of ",
         buffer.page_bytes, " bytes"});
}

uint32_t Banks::room_below() const {
  return (buffers_.empty() ? model_.end_address : buffers_.begin()->first) - model_.first_address;
}

uint32_t Banks::allocate(worker::BufferId id, uint32_t page_bytes, uint32_t pages) {
  const uint64_t size = uint64_t{page_bytes} * pages;
  if (size == 0) fail("INVALID_ARGUMENT", {"Cannot allocate ", pages, " pages of ", page_bytes, " bytes"});
  const uint64_t stride = divide_up(page_bytes, model_.alignment) * model_.alignment;
  const uint64_t bank_bytes = divide_up(pages, model_.banks) * stride;
  const auto room = model_.fills_downwards ? room_downwards(bank_bytes) : room_upwards(bank_bytes);
  if (!room) {
    fail("OUT_OF_MEMORY",
         {"Cannot allocate ", size, " bytes of ", model_.name, ": ", live_bytes_, " of the chip's ",
          uint64_t{model_.end_address} * model_.banks, " bytes are in use"});
  }
  const uint32_t address = *room;

  std::unique_ptr<std::byte[]> bytes;
  if (live_bytes_ + size <= host_bytes_) bytes.reset(new (std::nothrow) std::byte[size]);
  if (!bytes) {
    fail("OUT_OF_MEMORY",
         {"Cannot allocate ", size, " bytes of emulated ", model_.name, ": the host cannot back them. ",
          live_bytes_, " bytes are in use, of at most ", host_bytes_});
  }
  buffers_.emplace(
      address, Buffer{id, page_bytes, pages, static_cast<uint32_t>(stride), static_cast<uint32_t>(bank_bytes),
                      std::move(bytes), std::vector<bool>(pages)});
  addresses_[id] = address;
  live_bytes_ += size;
  return address;
}

std::optional<uint32_t> Banks::room_upwards(uint64_t bank_bytes) const {
  uint32_t start = model_.first_address;
  // Trying the end first keeps this quick, and leaves a freed address unused for as long as it can.
  if (!buffers_.empty()) start = buffers_.rbegin()->first + buffers_.rbegin()->second.bank_bytes;
  if (bank_bytes <= model_.end_address - start) return start;
  start = model_.first_address;
  for (const auto& [address, buffer] : buffers_) {
    if (bank_bytes <= address - start) return start;
    start = address + buffer.bank_bytes;
  }
  return std::nullopt;
}

std::optional<uint32_t> Banks::room_downwards(uint64_t bank_bytes) const {
  uint32_t end = model_.end_address;
  for (auto above = buffers_.rbegin(); above != buffers_.rend(); ++above) {
    if (bank_bytes <= end - above->first - above->second.bank_bytes) break;
    end = above->first;
  }
  if (bank_bytes > end - model_.first_address) return std::nullopt;
  return end - bank_bytes;
}

void Banks::discard(worker::BufferId id) {
  Buffer& buffer = buffers_.at(addresses_.at(id));
  buffer.touched.assign(buffer.pages, false);
}

void Banks::free(worker::BufferId id) {
  const auto found = addresses_.find(id);
  if (found == addresses_.end()) return;
  live_bytes_ -= buffers_.at(found->second).size();
  buffers_.erase(found->second);
  addresses_.erase(found);
}

Banks::Buffer& Banks::whole_buffer(worker::BufferId id, size_t bytes) {
  Buffer& buffer = buffers_.at(addresses_.at(id));
  if (bytes != buffer.size()) {
    fail("INVALID_ARGUMENT", {model_.name, " buffer ", id, " has ", buffer.size(), " bytes, not ", bytes});
  }
  return buffer;
}

void Banks::write(worker::BufferId id, std::span<const std::byte> bytes) {
  Buffer& buffer = whole_buffer(id, bytes.size());
  std::memcpy(buffer.bytes.get(), bytes.data(), bytes.size());
  buffer.touched.assign(buffer.pages, true);
}

void Banks::read(worker::BufferId id, std::span<std::byte> into) {
  Buffer& buffer = whole_buffer(id, into.size());
  for (uint32_t page = 0; page < buffer.pages; page++) {
    std::memcpy(&into[size_t{page} * buffer.page_bytes], buffer.page(page), buffer.page_bytes);
  }
}

BankAddress Banks::page_address(uint32_t base, uint32_t page_bytes, uint32_t page, uint32_t offset) {
  const auto found = buffers_.find(base);
  if (found == buffers_.end()) fault({"no ", model_.name, " buffer starts at address ", base});
  const Buffer& buffer = found->second;
  if (page_bytes != buffer.page_bytes) {
    fault({model_.name, " buffer ", buffer.id, " has pages of ", buffer.page_bytes,
           " bytes, but is addressed with pages of ", page_bytes});
  }
  check_bounds(buffer, page, offset, 0);
  return {page % model_.banks, base + page / model_.banks * buffer.stride + offset};
}

Banks::Place Banks::place_of(BankAddress where, uint32_t bytes) {
  auto found = buffers_.upper_bound(where.address);
  if (found == buffers_.begin()) fault({"no ", model_.name, " buffer holds address ", where.address});
  auto& [base, buffer] = *--found;
  const uint64_t page = uint64_t{(where.address - base) / buffer.stride} * model_.banks + where.bank;
  const uint32_t offset = (where.address - base) % buffer.stride;
  check_bounds(buffer, page, offset, bytes);
  return {buffer, static_cast<uint32_t>(page), offset};
}

uint32_t Banks::first_part(BankAddress where, uint32_t bytes) {
  const auto [buffer, page, offset] = place_of(where, 0);
  const bool runs_on = outputs_.empty() && offset == 0 && buffer.stride == buffer.page_bytes;
  return runs_on && bytes % buffer.page_bytes == 0 ? buffer.page_bytes : bytes;
}

std::byte* Banks::locate(BankAddress where, uint32_t bytes) {
  const auto [buffer, page, offset] = place_of(where, bytes);
  return buffer.page(page) + offset;
}

std::byte* Banks::locate_for_writing(const char* call, BankAddress where, uint32_t bytes) {
  const auto [buffer, page, offset] = place_of(where, bytes);
  if (!outputs_.empty()) {
    const auto output = std::ranges::find(outputs_, buffer.id, &Output::id);
    if (output == outputs_.end())
      fault({call, " writes to page ", page, " of a tensor that is not an output. Inputs must not change"});
    output->written[page] = true;
  }
  return buffer.page(page) + offset;
}

void Banks::expect_outputs(const std::vector<uint32_t>& addresses) {
  outputs_.clear();
  for (const uint32_t address : addresses) {
    const auto found = buffers_.find(address);
    if (found == buffers_.end()) fault({"An output of the launch is not in ", model_.name});
    outputs_.push_back({found->second.id, std::vector<bool>(found->second.pages)});
  }
}

void Banks::check_outputs_written() const {
  for (size_t index = 0; index < outputs_.size(); index++) {
    const std::vector<bool>& written = outputs_[index].written;
    const auto missed = std::ranges::find(written, false);
    if (missed == written.end()) continue;
    fault({"No kernel wrote tile ", missed - written.begin(), " of output ", index, ", which has ",
           written.size(), " tiles"});
  }
}

}  // namespace tenstile::emulator
