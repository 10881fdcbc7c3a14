#include "worker/resources.h"

#include <utility>

namespace tenstile::worker {
namespace {

using std::to_string;

KernelArguments bind_kernel(const UnboundArguments& arguments, uint64_t cores,
                            const Resources::AddressOf& address_of) {
  if (arguments.per_core.size() % cores != 0) {
    throw invalid(to_string(arguments.per_core.size()) + " run-time arguments cannot be shared equally by " +
                  to_string(cores) + " cores");
  }
  KernelArguments bound{{}, arguments.per_core};
  for (const uint32_t place : arguments.addresses_at) {
    if (place >= bound.per_core.size()) throw invalid("There is no run-time argument " + to_string(place));
    bound.per_core[place] = address_of(arguments.per_core[place]);
  }
  for (const BufferId id : arguments.buffers) bound.common.push_back(address_of(id));
  bound.common.insert(bound.common.end(), arguments.common.begin(), arguments.common.end());
  return bound;
}

}  // namespace

void launch_named(Driver& driver, const Launch& launch) {
  try {
    driver.launch(launch);
  } catch (const DriverError& error) {
    if (launch.name.empty()) throw;
    throw DriverError(error.code, launch.name + ": " + error.what());
  }
}

void Resources::allocate(const Allocate& allocation) {
  const auto& [id, layout] = allocation;
  if (has(id)) throw invalid("Buffer " + to_string(id) + " exists");
  if (layout.bytes() == 0) throw invalid("A buffer cannot be empty");
  const uint32_t address = driver_.allocate(id, layout);
  buffers_[id] = {address, layout.bytes()};
}

void Resources::free(BufferId id) {
  if (buffers_.erase(id) > 0) driver_.free(id);
}

void Resources::free_all() {
  for (const auto& [id, buffer] : std::exchange(buffers_, {})) driver_.free(id);
}

const Resources::Buffer& Resources::buffer(BufferId id) const {
  const auto found = buffers_.find(id);
  if (found == buffers_.end()) throw invalid("Buffer " + to_string(id) + " was freed or never allocated");
  return found->second;
}

void Resources::build(ProgramId id, const Program& program) {
  if (cores_of_program_.contains(id)) throw invalid("Program " + to_string(id) + " exists");
  const Grid& cores = program.cores;
  if (cores.columns == 0 || cores.rows == 0) throw invalid("A program needs at least one core");
  driver_.build(id, program);
  cores_of_program_[id] = uint64_t{cores.columns} * cores.rows;
}

Launch Resources::bind(const Run& launch, const AddressOf& address_of) const {
  const auto found = cores_of_program_.find(launch.program);
  if (found == cores_of_program_.end())
    throw invalid("Program " + to_string(launch.program) + " was never built");
  const auto kernel = [&](const UnboundArguments& arguments) {
    return bind_kernel(arguments, found->second, address_of);
  };
  Launch bound{launch.program,         kernel(launch.reader), kernel(launch.writer),
               kernel(launch.compute), launch.name,           {}};
  for (const BufferId id : launch.outputs) bound.outputs.push_back(address_of(id));
  return bound;
}

}  // namespace tenstile::worker
