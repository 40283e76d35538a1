#include "probes/formats/files/contents.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/ranges.h"
#include "probes/ethernet/saved_lldp.h"
#include "probes/formats/dumps/plain.h"
#include "probes/formats/files/budget.h"
#include "probes/formats/files/failures.h"
#include "probes/formats/files/labels.h"
#include "probes/formats/files/parts.h"
#include "probes/formats/snapshot/json.h"
#include "probes/formats/tables/tables.h"
#include "probes/formats/walks/walks.h"
#include "probes/host/attributes.h"
#include "probes/host/host.h"

namespace fabscope {
namespace {

using dumps::mentions;

// Its text is what nvidia-smi said. Among other outputs, that leaves its host's GPUs unread.
constexpr Format kFailedRun{.name = "nvidia-smi",
                            .read_host = [](const Outputs& outputs, const Subject& subject) {
                              std::vector<Reading> readings{{.snapshot = {.source = "nvidia-smi-status"}}};
                              mark_incomplete(readings[0].snapshot, "nvml_failed",
                                              fmt::format("{}: {}", subject.host, outputs.front()->text));
                              return readings;
                            }};

constexpr Format kFailedCommand{.name = "a failed command",
                                .read_host = [](const Outputs& outputs, const Subject& subject) {
                                  std::vector<Reading> readings{{.snapshot = {.source = "command-status"}}};
                                  mark_incomplete(readings[0].snapshot, kCommandFailed,
                                                  fmt::format("{}: {}", subject.host, outputs.front()->text));
                                  return readings;
                                }};

bool is_snapshot(std::string_view content) {
  if (!content.starts_with('{') || ethernet::is_lldp_output(content)) return false;
  constexpr std::size_t kHead = 4096;
  const std::string_view head = content.substr(0, kHead);
  // Older copies of ibdiagnet2.lst start with a brace too.
  const bool is_mlxlink = mentions(head, "\"result\"") && mentions(head, "\"output\"");
  return mentions(head, "\"devices\"") || !(is_mlxlink || mentions(head, " SystemGUID:"));
}

// The parts of one format and host. Where the text is of one host, lines keep their numbers.
std::string gather(const std::vector<Part>& parts, const std::vector<const Part*>& own, bool keeps_numbers) {
  std::string text;
  for (const Part* part : keeps_numbers ? mapped(parts, [](const Part& one) { return &one; }) : own) {
    if (!keeps_numbers || has_sorted(own, part)) {
      text += part->text;
      continue;
    }
    // The first line of another part stands for a prompt, which shows that the output before it is whole.
    for (dumps::Lines lines(part->text); lines.next();) text += lines.number() == 1 ? "$\n" : "\n";
  }
  return text;
}

class Sorter {
 public:
  Sorter(const std::string& label, const std::string& host) : label_(label), host_(host) {}

  // `is_remainder` says that the hosts' lines were taken out of it, so its prompts seem to have no output.
  void add(std::string_view text, const std::string& labelled, bool is_remainder) {
    labelled_ = labelled;
    std::vector<Part> parts = split_into_parts(text);
    std::map<std::pair<const Format*, std::string>, std::vector<const Part*>> gathered;
    std::set<std::string> hosts;
    std::vector<const Part*> unlogged;  // a log may quote any error
    for (Part& part : parts) {
      if (!labelled.empty()) part.prompt.host = labelled;
      if (part.format && part.format->holds && !part.format->holds(part.text)) part.format = nullptr;
      bool is_taken = false;
      for (const Format& format : formats()) {
        if (format.starts || (part.format && part.format->read_subnet) || !format.holds(part.text)) continue;
        gathered[{&format, part.prompt.host}].push_back(&part);
        is_taken = true;
      }
      if (!part.prompt.host.empty()) hosts.insert(part.prompt.host);
      if (!is_taken) unlogged.push_back(&part);
      check_host_is_known(part);
      if (part.format && part.format->is_gathered) {
        gathered[{part.format, part.format->read_subnet ? "" : part.prompt.host}].push_back(&part);
      } else if (part.format) {
        take(*part.format, part, part.text, part.first_line);
      } else if (!is_taken) {
        name_unread(part, is_remainder);
      }
    }
    const bool is_mute = !labelled.empty() && gathered.empty() &&
                         std::ranges::none_of(parts, [](const Part& part) { return part.format != nullptr; });
    for (const Part* part : unlogged) {
      for (FailedCommand& failure : failures_in(*part, is_remainder ? Origin::remainder
                                                       : is_mute    ? Origin::mute_host
                                                                    : Origin::plain))
        failures_.try_emplace({failure.host, failure.command}, failure);
    }
    for (const auto& [key, own] : gathered) {
      // A large dump is not copied for the sake of the prompts around it.
      const auto is_idle = [format = key.first](const Part& part) {
        return !part.format || part.format == format;
      };
      const bool is_whole = key.first->starts && hosts.size() < 2 && std::ranges::all_of(parts, is_idle);
      const std::string copy = is_whole ? "" : gather(parts, own, hosts.size() < 2);
      take(*key.first, *own.front(), is_whole ? text : copy, 1);
    }
  }

  Contents finish(std::string_view text) {
    sort_unique(contents_.unread);
    if (contents_.readings.empty() && contents_.outputs.empty()) refuse(text);
    std::multimap<std::string, std::string> commands;  // by host
    for (const HostOutput& output : contents_.outputs) commands.emplace(output.host, output.output.command);
    std::set<std::string> hosts;
    for (const auto& entry : failures_) {
      const FailedCommand& failure = entry.second;
      const auto [first, last] = commands.equal_range(failure.host);
      const auto mends_it = [&](const auto& run) {
        const bool is_of_others = failure.host.empty() && run.second == failure.command;
        return !is_of_others && is_retry(failure.command, run.second);
      };
      if (std::none_of(first, last, mends_it) && hosts.insert(failure.host).second)
        failed_.push_back({&kFailedCommand, {.text = failure.text}, failure.host, {}, label_});
    }
    for (HostOutput& failed : failed_) keep(std::move(failed));
    return std::move(contents_);
  }

 private:
  // Each output of mlxlink that names no port is a port of its own, so none hides another.
  static void check_host_is_known(const Part& part) {
    if (!part.format || part.format->tool == Tool::alone || part.format->tool == Tool::mlxlink) return;
    if (!part.prompt.host.empty() || !loops_over_hosts(part.prompt.command)) return;
    throw Error(
        fmt::format("line {}: this loop over hosts does not say whose each output is: keep the prompts, "
                    "or add echo \"== $host ==\" to it",
                    part.first_line));
  }

  void take(const Format& format, const Part& part, std::string_view text, std::size_t first_line) {
    if (!format.read_subnet && !format.read_host) {
      contents_.unread.emplace_back(format.name);
      return;
    }
    HostOutput found{.format = &format,
                     .output = {format.tool, std::string(format.read_host ? text : ""), part.prompt.command,
                                first_line, base_name(label_)},
                     .host = part.prompt.host,
                     .label = label_};
    try {
      if (format.read_host) return keep(std::move(found));
      for (Reading& reading : format.read_subnet(text)) {
        budget_.add(reading.snapshot);
        budget_.check_links(reading.snapshot);
        contents_.readings.push_back(std::move(reading));
      }
    } catch (const NothingToRead& error) {
      contents_.unread.emplace_back(error.what());
    } catch (const FailedRun& error) {
      failed_.push_back({&kFailedRun, {.text = error.what()}, part.prompt.host, {}, label_});
    } catch (const Error& error) {
      if (!labelled_.empty()) throw error.in("among the lines of " + labelled_);
      // Such a reader counts the lines of its own text.
      if (format.tool == Tool::alone && first_line > 1)
        throw error.in(fmt::format("{}, from line {}", format.name, first_line));
      throw;
    }
  }

  void keep(HostOutput found) {
    found.alone =
        read_outputs(found.format->read_host, {&found.output}, {found.host.empty() ? host_ : found.host});
    for (const Reading& reading : found.alone) budget_.add(reading.snapshot);
    // A journal names its host itself.
    if (found.host.empty() && found.alone.size() == 1 && found.alone.front().snapshot.host != host_)
      found.host = found.alone.front().snapshot.host;
    contents_.outputs.push_back(std::move(found));
  }

  void name_unread(const Part& part, bool is_remainder) {
    dumps::Lines lines(part.text);
    if (part.is_prompted) lines.next();
    bool has_output = false;
    while (lines.next()) {
      const std::string_view line = lines.text();
      has_output |= line.find_first_not_of("#=-`") != std::string_view::npos && !line.starts_with("# ");
      if (line.ends_with("command not found")) contents_.unread.push_back("the failure " + in_quotes(line));
    }
    if (has_output && part.is_prompted && !part.prompt.command.empty() && !is_remainder &&
        !holds_tables("", part.text))
      contents_.unread.push_back("the output of " + in_quotes(part.prompt.command));
  }

  [[noreturn]] void refuse(std::string_view text) const {
    if (!failed_.empty()) throw FailedRun(failed_.back().output.text);
    // A longer text is some log that quotes an error.
    constexpr std::size_t kLongestFailure = 1024;
    if (!failures_.empty() && text.size() <= kLongestFailure) throw FailedRun(failures_.begin()->second.text);
    if (mentions(text, std::string_view("\0", 1)))
      throw UnknownFormat("is binary data, not a dump or a snapshot");
    if (mentions(text, "Topology file: generated"))
      throw Error("is cut short: it has the header of an ibnetdiscover dump, and no node");
    if (!contents_.unread.empty()) throw Error("is recognised and not read: " + listed(contents_.unread));
    if (mentions(text, " NCCL WARN ") || mentions(text, " NCCL INFO "))
      throw Error("is a job's log: give it to triage --log");
    std::vector<std::string_view> known;
    for (const Format& format : formats()) {
      if (format.read_subnet || format.read_host) known.push_back(format.name);
    }
    known.push_back(walks::kFormatName);
    throw UnknownFormat(fmt::format("is not a dump: expected a snapshot, or one of: {}", joined(known)));
  }

  const std::string& label_;
  const std::string& host_;
  std::string labelled_;
  Budget budget_;
  Contents contents_;
  std::vector<HostOutput> failed_;
  std::map<std::pair<std::string, std::string>, FailedCommand> failures_;  // by host and command
};

}  // namespace

HostOutput failed_command(const std::string& said, const std::string& label, const std::string& host) {
  HostOutput failed{&kFailedCommand, {.text = said}, "", {}, label};
  failed.alone = read_outputs(kFailedCommand.read_host, {&failed.output}, {host});
  return failed;
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 40;
  const auto end = names.begin() + static_cast<std::ptrdiff_t>(std::min(names.size(), kMostNamed));
  return fmt::format("{}{}", fmt::join(names.begin(), end, ", "),
                     end != names.end() ? fmt::format(" and {} more", names.end() - end) : "");
}

std::vector<Reading> read_outputs(HostReader read, const Outputs& outputs, const Subject& subject) {
  std::vector<Reading> readings = read(outputs, subject);
  for (Reading& reading : readings) {
    Snapshot& snapshot = reading.snapshot;
    if (snapshot.host.empty()) snapshot.host = subject.host;
    if (!mentions(snapshot.source, "@")) snapshot.source += "@" + snapshot.host;
  }
  return readings;
}

Contents read_contents(std::string_view text, const std::string& label, const std::string& host) {
  if (trim(text).empty()) throw UnknownFormat("is empty");
  if (is_snapshot(trim(text))) {
    Contents contents;
    contents.readings.push_back(read_snapshot_json(text));
    return contents;
  }
  const std::string cleaned = dumps::is_plain(text) ? "" : dumps::plain(text);
  if (!cleaned.empty()) text = cleaned;
  if (walks::is_walk(text)) return {.switches = {walks::read_walk(text, label)}};
  const std::string mended = unglued(text);
  if (!mended.empty()) text = mended;
  Sorter sorter(label, host);
  const std::vector<Strand> strands = untangle(text);
  if (strands.empty()) sorter.add(text, "", false);
  for (const Strand& strand : strands)
    sorter.add(strand.text, strand.host, strands.size() > 1 && strand.host.empty());
  Contents contents = sorter.finish(text);
  if (mentions(text, "\"devices\":"))
    contents.unread.emplace_back("a snapshot, which needs a file of its own");
  return contents;
}

}  // namespace fabscope
