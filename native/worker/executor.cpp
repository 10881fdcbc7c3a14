#include "worker/executor.h"

#include <utility>

namespace tenstile::worker {
namespace {

using std::to_string;

DriverError invalid(const std::string& message) { return {"INVALID_ARGUMENT", message}; }

}  // namespace

// Any other exception leaves the device in an unknown state, and so ends the worker.
template <typename Step>
void Executor::attempt(const Step& step) {
  try {
    step();
  } catch (const DriverError& error) {
    if (!answer_.error) answer_.error = error;
  } catch (const std::bad_alloc&) {
    if (!answer_.error) answer_.error.emplace("OUT_OF_MEMORY", "The worker ran out of host memory");
  }
}

Answer Executor::execute(const std::vector<Command>& commands, std::span<std::byte> shared) {
  shared_ = shared;
  for (const Command& command : commands) {
    if (answer_.error && !std::holds_alternative<Free>(command)) continue;
    attempt([&] { std::visit([this](const auto& known) { run(known); }, command); });
  }
  answer_.counters = driver_.counters();
  return std::exchange(answer_, {});
}

void Executor::run(const Attach& /*command*/) {
  for (const auto& [id, buffer] : std::exchange(buffers_, {})) driver_.free(id);
  answer_.info = driver_.info();
}

void Executor::run(const Allocate& command) {
  if (buffers_.contains(command.buffer)) throw invalid("Buffer " + to_string(command.buffer) + " exists");
  const uint64_t bytes = uint64_t{command.page_bytes} * command.pages;
  if (bytes == 0) throw invalid("A buffer cannot be empty");
  const uint32_t address = driver_.allocate(command.buffer, command.page_bytes, command.pages);
  buffers_[command.buffer] = {address, bytes};
}

void Executor::run(const Free& command) {
  if (buffers_.erase(command.buffer) > 0) driver_.free(command.buffer);
}

void Executor::run(const Write& command) { driver_.write(command.buffer, shared_for(command.buffer)); }

void Executor::run(const Read& command) {
  driver_.read(command.buffer, shared_for(command.buffer));
  answer_.shared_bytes = shared_.size();
}

void Executor::run(const Build& command) {
  if (cores_of_program_.contains(command.id)) throw invalid("Program " + to_string(command.id) + " exists");
  const Grid& cores = command.program.cores;
  if (cores.columns == 0 || cores.rows == 0) throw invalid("A program needs at least one core");
  driver_.build(command.id, command.program);
  cores_of_program_[command.id] = uint64_t{cores.columns} * cores.rows;
}

void Executor::run(const Run& command) {
  const auto found = cores_of_program_.find(command.program);
  if (found == cores_of_program_.end()) {
    throw invalid("Program " + to_string(command.program) + " was never built");
  }
  const uint64_t cores = found->second;
  driver_.launch(command.program,
                 {bind(command.reader, cores), bind(command.writer, cores), bind(command.compute, cores)});
}

void Executor::run(const Wait& /*command*/) { driver_.wait(); }

const Executor::Buffer& Executor::buffer(BufferId id) const {
  const auto found = buffers_.find(id);
  if (found == buffers_.end()) throw invalid("Buffer " + to_string(id) + " was freed or never allocated");
  return found->second;
}

std::span<std::byte> Executor::shared_for(BufferId id) const {
  const uint64_t bytes = buffer(id).bytes;
  if (bytes != shared_.size()) {
    throw invalid("A transfer of " + to_string(shared_.size()) + " bytes does not match its buffer of " +
                  to_string(bytes));
  }
  return shared_;
}

KernelArguments Executor::bind(const UnboundArguments& arguments, uint64_t cores) const {
  if (arguments.per_core.size() % cores != 0) {
    throw invalid(to_string(arguments.per_core.size()) + " run-time arguments cannot be shared equally by " +
                  to_string(cores) + " cores");
  }
  KernelArguments bound{{}, arguments.per_core};
  for (const BufferId id : arguments.buffers) bound.common.push_back(buffer(id).address);
  bound.common.insert(bound.common.end(), arguments.common.begin(), arguments.common.end());
  return bound;
}

}  // namespace tenstile::worker
