#include "probes/host/subprocess.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"

namespace fabscope {
namespace {

using Steady = std::chrono::steady_clock;

constexpr std::size_t kMaxOutputBytes = std::size_t{64} << 20;
constexpr int kNoSuchProgram = 127;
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

// A fork would copy the page tables of a large server, and then make it fault on each page that it writes. So
// the child borrows this memory until it has executed the program, and may only make system calls.
// posix_spawn does the same, but cannot have the child die with its parent.
pid_t start(const char* program, const std::vector<std::string>& command, Pipe& out, Pipe& err) {
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
  const pid_t pid = vfork();
  if (pid < 0) throw failure("could not start: " + std::generic_category().message(errno));
  if (pid > 0) {
    for (Pipe* pipe : {&out, &err}) close(std::exchange(pipe->ends[1], -1));
    return pid;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(out.ends[1], STDOUT_FILENO);
  dup2(err.ends[1], STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);  // a stuck child must not hold the server's port or the database's lock
  execvp(program, arguments.data());
  if (errno == ENOENT) _exit(kNoSuchProgram);
  const std::string_view cause = errno == EACCES ? "Permission denied" : "it cannot be executed";
  _exit(write(STDERR_FILENO, cause.data(), cause.size()) < 0 ? 2 : 1);
}

// Returns whether the output came to its end in time. A daemon that a library started may keep `err` open.
bool drain(Pipe& out, Pipe& err, Steady::time_point until, const std::stop_token& stop) {
  std::array<pollfd, 2> open{{{out.ends[0], POLLIN}, {err.ends[0], POLLIN}}};
  std::array<char, 1 << 16> chunk;
  while (open[0].fd >= 0) {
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
  void add(const std::string& name, pid_t pid) {
    const std::lock_guard lock(mutex_);
    pids_[name] = pid;
  }

  void refuse_another(const std::string& name) {
    const std::lock_guard lock(mutex_);
    const auto found = pids_.find(name);
    if (found == pids_.end()) return;
    if (!wait_until(found->second, {}))
      throw failure(fmt::format("is still stuck in the kernel, as process {}", found->second));
    pids_.erase(found);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, pid_t> pids_;
};

std::string supervise(const std::string& name, const char* program, const std::vector<std::string>& command,
                      Duration deadline, const std::stop_token& stop) {
  static Undying undying;
  undying.refuse_another(name);
  const Steady::time_point until = Steady::now() + deadline;
  Pipe out;
  Pipe err;
  const pid_t pid = start(program, command, out, err);
  const std::optional<int> status = drain(out, err, until, stop) ? wait_until(pid, until) : std::nullopt;
  if (!status) {
    kill(pid, SIGKILL);
    if (!wait_until(pid, Steady::now() + kTimeToDie)) undying.add(name, pid);
    if (out.text.size() + err.text.size() > kMaxOutputBytes)
      throw failure(fmt::format("printed more than the limit of {} MiB", kMaxOutputBytes >> 20));
    throw failure(
        fmt::format("did not answer within its deadline of {}, and was killed", format_duration(deadline)));
  }
  if (WIFSIGNALED(*status)) throw failure(fmt::format("crashed: {}", strsignal(WTERMSIG(*status))));
  if (WEXITSTATUS(*status) == 0) return std::move(out.text);
  if (WEXITSTATUS(*status) == kNoSuchProgram) throw Error("could not start", Error::Cause::not_found);
  const std::string_view lines = trim(err.text);
  throw failure(fmt::format("exited with status {}: {}", WEXITSTATUS(*status),
                            printable(lines.substr(lines.rfind('\n') + 1, 300))));
}

}  // namespace

std::string run_self(const std::string& name, const std::vector<std::string>& arguments, Duration deadline,
                     const std::stop_token& stop) {
  std::vector<std::string> command{"fabscope"};
  append(command, arguments);
  return supervise(name, "/proc/self/exe", command, deadline, stop);
}

std::string run_program(const std::vector<std::string>& command, Duration deadline) {
  return supervise(command.front(), command.front().c_str(), command, deadline, {});
}

}  // namespace fabscope
