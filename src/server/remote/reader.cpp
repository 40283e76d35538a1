#include "src/server/remote/reader.h"

#include <condition_variable>
#include <mutex>

#include "base/error.h"
#include "base/text.h"
#include "src/cli/terminal.h"
#include "src/client.h"

namespace fabscope {
namespace {

using Steady = std::chrono::steady_clock;

// std::counting_semaphore can miss a wake-up in GCC 12.
class Turns {
 public:
  explicit Turns(int count) : free_(count) {}
  bool try_acquire_for(Duration patience) {
    std::unique_lock lock(mutex_);
    return freed_.wait_for(lock, patience, [&] { return free_ > 0; }) && free_-- > 0;
  }
  void release() {
    const std::lock_guard lock(mutex_);
    ++free_;
    freed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  int free_;
};

// A store that hangs must hold up neither one question after another, nor all of the threads that answer.
class Line {
 public:
  Line(std::string url, const RemoteSettings& settings)
      : url_(std::move(url)),
        name_("the remote store " + authority_of(url_)),
        token_(read_token(settings.token_file)),
        settings_(settings) {}

  std::string get(const api::Request& request) {
    if (const std::lock_guard lock(mutex_); Steady::now() < next_try_)
      throw Error(failure_, Error::Cause::unavailable);
    if (!turns_.try_acquire_for(std::chrono::milliseconds{500}))
      throw Error("is slow to answer", Error::Cause::unavailable).in(name_);
    const std::unique_ptr<Turns, void (*)(Turns*)> turn(&turns_, [](Turns* turns) { turns->release(); });
    const auto began = Steady::now();
    try {
      Client client(url_, name_, token_, settings_.ca_file);
      Client::Answer answer = client.request(client.target_of(request), nullptr, settings_.timeout);
      if (answer.status != 200)
        throw Error(fmt::format("answered {} {}", answer.status, in_quotes(trim(answer.body)))).in(name_);
      return std::move(answer.body);
    } catch (const Error& error) {
      const std::lock_guard lock(mutex_);
      failure_ = error.what();
      next_try_ = Steady::now() + 3 * (Steady::now() - began);
      throw;
    }
  }

 private:
  std::string url_;
  std::string name_;
  std::string token_;
  RemoteSettings settings_;
  Turns turns_{2};
  std::mutex mutex_;
  Steady::time_point next_try_;
  std::string failure_;
};

}  // namespace

std::string write_endpoint(std::string url) {
  url.erase(url.find_last_not_of('/') + 1);
  return url.find('/', url.find("://") + 3) == std::string::npos ? url.append(kWritePath) : url;
}

std::optional<storage::RemoteReader> remote_reader(const RemoteSettings& settings) {
  std::string url = settings.read_url;
  if (const std::string write = write_endpoint(settings.write_url.substr(0, settings.write_url.find('?')));
      url.empty() && !settings.write_url.empty() && write.ends_with(kWritePath))
    url = write.substr(0, write.size() - kWritePath.size());
  if (url.empty() || url == "off") return std::nullopt;
  url.erase(url.find_last_not_of('/') + 1);
  return storage::RemoteReader{settings.series, [line = std::make_shared<Line>(url, settings)](
                                                    const std::string& route, const auto& parameters) {
                                 return line->get({{route}, parameters});
                               }};
}

}  // namespace fabscope
