#include "src/library_helper.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>
#include <sstream>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "probes/formats/snapshot/json.h"
#include "probes/host/subprocess.h"
#include "probes/level_zero/control.h"
#include "probes/level_zero/probe.h"
#include "probes/nvml/control.h"
#include "probes/nvml/probe.h"

namespace fabscope {
namespace {

constexpr const char* kHelper = "--library-helper";
constexpr std::size_t kJobWords = 5;    // that flag, the job, the probe, the host and the sysroot
constexpr std::size_t kOrderWords = 6;  // and then three for each target

std::string run(const LibraryHelper& helper, const char* job, const std::vector<std::string>& more,
                const std::stop_token& stop) {
  std::vector<std::string> words{kHelper, job, helper.probe, helper.host, helper.sysroot};
  append(words, more);
  return run_self(helper.probe, words, helper.deadline, stop);
}

PortOrder order_in(std::span<const std::string> words) {
  if (words.size() < kOrderWords) throw Error("the helper was given no order");
  const auto number = [&](std::size_t i) { return static_cast<unsigned>(parse_number(words[i]).value()); };
  PortOrder order{.verb = from_name<Verb>(words[0]).value(),
                  .off = number(1) != 0,
                  .counter = number(3),
                  .units = number(4),
                  .packets = number(5),
                  .keep = number(2) != 0};
  for (std::size_t i = kOrderWords; i + 2 < words.size(); i += 3)
    order.targets.push_back({from_name<Fabric>(words[i]).value(), {words[i + 1], words[i + 2]}});
  return order;
}

std::string work(const std::vector<std::string>& words) {
  const std::string& job = words[1];
  const bool is_nvml = words[2] == "nvml";
  const Host host{words[3], open_sysroot(words[4].empty() ? "/" : words[4]), words[4].empty()};
  if (job == "read") return to_snapshot_json(is_nvml ? nvml::read(host) : level_zero::read(host));
  const auto act = job == "utilization" ? nvml::read_utilization : is_nvml ? nvml::act : level_zero::act;
  std::string lines;
  for (const PortResult& result : act(host, order_in(std::span(words).subspan(kJobWords))))
    lines += fmt::format("{}{}\n", result.ok ? '+' : '-', printable(result.text));
  return lines;
}

}  // namespace

Snapshot LibraryHelper::read(const std::stop_token& stop) const {
  return read_snapshot_json(run(*this, "read", {}, stop)).snapshot;
}

// The results come back as lines, each after a sign.
std::vector<PortResult> LibraryHelper::run_order(const char* job, const PortOrder& order) const {
  std::vector<std::string> words{std::string(name_of(order.verb))};
  for (const unsigned number :
       {unsigned{order.off}, unsigned{order.keep}, order.counter, order.units, order.packets})
    words.push_back(std::to_string(number));
  for (const Target& target : order.targets)
    words.insert(words.end(), {std::string(name_of(target.fabric)), target.port.device, target.port.port});
  std::vector<PortResult> results;
  std::istringstream lines(run(*this, job, words, {}));
  for (std::string line; std::getline(lines, line);)
    results.push_back({line.starts_with('+'), line.substr(1)});
  results.resize(order.targets.size(), {false, "no result came"});
  return results;
}

void serve_as_helper(std::span<char*> arguments) {
  if (arguments.size() <= kJobWords || std::string_view(arguments[1]) != kHelper) return;
  prctl(PR_SET_NAME, "fabscope");
  // Libraries print banners, which must not land in the result.
  const int result = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  int status = 1;
  try {
    status = dprintf(result, "%s", work({arguments.begin() + 1, arguments.end()}).c_str()) < 0 ? 1 : 0;
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "\n%s\n", error.what());
  }
  _exit(status);  // and not exit: a library's exit handlers may hang too
}

}  // namespace fabscope
