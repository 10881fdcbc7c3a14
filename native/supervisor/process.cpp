#include "supervisor/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "worker/channel.h"

namespace tenstile::supervisor {
namespace {

using namespace std::chrono_literals;

constexpr size_t kLogTailBytes = 8192;
// A process that is stuck inside a card's kernel driver survives even SIGKILL.
constexpr auto kTimeToDie = 5s;

std::vector<char*> null_terminated(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// The child gets `given` as its descriptors 1, 2, 3 and so on.
pid_t spawn(const CommandLine& command, const std::vector<int>& given) {
  const auto arguments = null_terminated(command.arguments);
  const auto environment = null_terminated(command.environment);
  // These are numbered above the child's, so that placing one cannot overwrite another.
  std::vector<Descriptor> copies;
  copies.reserve(given.size());
  for (const int file : given) copies.push_back(Descriptor::copy_of(file, given.size() + 1));

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (int number = 0; const Descriptor& copy : copies)
    posix_spawn_file_actions_adddup2(&files, copy.get(), ++number);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : worker::kSignalsToNode) sigaddset(&signals, number);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t id = 0;
  const int error = posix_spawn(&id, arguments[0], &files, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), command.arguments[0]);
  return id;
}

}  // namespace

Process::Process(CommandLine command)
    : shared_memory_(checked(memfd_create("tenstile", MFD_CLOEXEC), "memfd_create")) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  socket_ = Descriptor(ends[0]);
  const Descriptor worker_socket(ends[1]);

  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  log_pipe_ = Descriptor(ends[0]);
  const Descriptor worker_log(ends[1]);
  checked(fcntl(log_pipe_.get(), F_SETFL, O_NONBLOCK), "fcntl");

  static_assert(worker::kSocketDescriptor == 3 && worker::kSharedMemoryDescriptor == 4);
  std::vector<int> given{worker_log.get(), worker_log.get(), worker_socket.get(), shared_memory_.get()};
  const std::vector<Descriptor> locks = std::move(command.locks);
  for (const Descriptor& lock : locks) given.push_back(lock.get());
  id_ = spawn(command, given);
}

Process::~Process() {
  if (id_ != 0) end(0s);
}

void Process::drain_log() {
  std::array<char, 65536> chunk;  // All that a pipe holds.
  const ssize_t count = read(log_pipe_.get(), chunk.data(), chunk.size());
  if (count == 0) log_pipe_ = {};
  if (count <= 0) return;
  log_tail_.append(chunk.data(), count);
  if (log_tail_.size() > kLogTailBytes) log_tail_.erase(0, log_tail_.size() - kLogTailBytes);
}

// Leaves the worker unreaped, so that its id cannot pass to another process before its group is killed.
bool Process::exits_within(Clock::duration patience) {
  for (const auto deadline = Clock::now() + patience;; std::this_thread::sleep_for(1ms)) {
    siginfo_t status{};
    const bool exited = waitid(P_PID, id_, &status, WEXITED | WNOHANG | WNOWAIT) != 0 || status.si_pid != 0;
    drain_log();
    if (exited || Clock::now() >= deadline) return exited;
  }
}

std::string Process::end(Clock::duration grace) {
  shutdown(socket_.get(), SHUT_RDWR);
  exits_within(grace);
  kill(-id_, SIGKILL);
  exits_within(kTimeToDie);
  int status = 0;
  if (waitpid(std::exchange(id_, 0), &status, WNOHANG) <= 0) return "stopped answering";
  if (WIFEXITED(status)) return "exited with code " + std::to_string(WEXITSTATUS(status));
  return "was ended by signal " + std::to_string(WTERMSIG(status)) + " (" + strsignal(WTERMSIG(status)) + ")";
}

}  // namespace tenstile::supervisor
