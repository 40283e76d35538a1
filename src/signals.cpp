#include "src/signals.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <future>

namespace fabscope {
namespace {

sigset_t ending_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

struct EndsTheWait {
  ~EndsTheWait() { kill(getpid(), SIGTERM); }
};

}  // namespace

void hold_signals() {
  const sigset_t signals = ending_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on files is a full disk like any other
}

void run_until_signal(const std::function<void(std::stop_source&)>& work) {
  std::stop_source stop;
  std::future<void> result = std::async(std::launch::async, [&] {
    const EndsTheWait on_return;
    work(stop);
  });
  const sigset_t signals = ending_signals();
  int signal = 0;
  sigwait(&signals, &signal);
  stop.request_stop();
  result.get();
}

}  // namespace fabscope
