#include "probes/host/subprocess.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include "graph/error.h"
#include "graph/text.h"

namespace fabscope {
namespace {

using Command = std::vector<std::string>;
using Steady = std::chrono::steady_clock;

constexpr std::size_t kMaxOutputBytes = std::size_t{64} << 20;
constexpr Duration kStopLatency{100};
constexpr Duration kTimeToDie{1000};

Error failure(const std::string& what) { return Error(what, Error::Cause::unavailable); }

struct Pipe {
  Pipe() {
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
      throw failure("could not start: " + std::generic_category().message(errno));
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    for (const int end : ends) close(end);
  }

  std::array<int, 2> ends{};
  std::string text;
};

pid_t spawn(const Command& command, Pipe& out, Pipe& err) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out.ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.ends[1], STDERR_FILENO);
  // A stuck child must not hold the server's port or the database's lock.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);  // ours holds SIGTERM back
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  for (Pipe* pipe : {&out, &err}) close(std::exchange(pipe->ends[1], -1));
  if (error == 0) return pid;
  throw Error("could not start: " + std::generic_category().message(error),
              error == ENOENT ? Error::Cause::not_found : Error::Cause::unavailable);
}

// Returns whether both pipes came to their end in time.
bool drain(Pipe& out, Pipe& err, Steady::time_point until, const std::stop_token& stop) {
  std::array<pollfd, 2> open{{{out.ends[0], POLLIN}, {err.ends[0], POLLIN}}};
  std::array<char, 1 << 16> chunk;
  while (open[0].fd >= 0 || open[1].fd >= 0) {
    const auto left = std::chrono::ceil<Duration>(until - Steady::now());
    if (left <= Duration{0} || stop.stop_requested() || out.text.size() + err.text.size() > kMaxOutputBytes)
      return false;
    if (poll(open.data(), open.size(), static_cast<int>(std::min(left, kStopLatency).count())) <= 0) continue;
    for (std::size_t i = 0; i < open.size(); ++i) {
      if (open[i].revents == 0) continue;
      const ssize_t count = ::read(open[i].fd, chunk.data(), chunk.size());
      if (count > 0) (i == 0 ? out : err).text.append(chunk.data(), count);
      if (count <= 0) open[i].fd = -1;
    }
  }
  return true;
}

// Nothing if it has not ended by then.
std::optional<int> wait_until(pid_t pid, Steady::time_point until) {
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    if (Steady::now() >= until) return std::nullopt;
    std::this_thread::sleep_for(Duration{1});
  }
  return status;
}

// A call into a sick driver may not end even on SIGKILL. More such processes would only pile up.
class Undying {
 public:
  void add(const Command& command, pid_t pid) {
    const std::lock_guard lock(mutex_);
    pids_[command] = pid;
  }

  void refuse_another(const Command& command) {
    const std::lock_guard lock(mutex_);
    const auto found = pids_.find(command);
    if (found == pids_.end()) return;
    if (!wait_until(found->second, {}))
      throw failure(fmt::format("is still stuck in the kernel, as process {}", found->second));
    pids_.erase(found);
  }

 private:
  std::mutex mutex_;
  std::map<Command, pid_t> pids_;
};

}  // namespace

std::string run_program(const Command& command, Duration deadline, const std::stop_token& stop) {
  static Undying undying;
  undying.refuse_another(command);
  const Steady::time_point until = Steady::now() + deadline;
  Pipe out;
  Pipe err;
  const pid_t pid = spawn(command, out, err);
  const std::optional<int> status = drain(out, err, until, stop) ? wait_until(pid, until) : std::nullopt;
  if (!status) {
    kill(pid, SIGKILL);
    if (!wait_until(pid, Steady::now() + kTimeToDie)) undying.add(command, pid);
    if (out.text.size() + err.text.size() > kMaxOutputBytes)
      throw failure(fmt::format("printed more than the limit of {} MiB", kMaxOutputBytes >> 20));
    throw failure(
        fmt::format("did not answer within its deadline of {}, and was killed", format_duration(deadline)));
  }
  if (WIFSIGNALED(*status)) throw failure(fmt::format("crashed: {}", strsignal(WTERMSIG(*status))));
  if (WEXITSTATUS(*status) == 0) return std::move(out.text);
  const std::string_view lines = trim(err.text);
  throw failure(fmt::format("exited with status {}: {}", WEXITSTATUS(*status),
                            printable(lines.substr(lines.rfind('\n') + 1, 300))));
}

}  // namespace fabscope
