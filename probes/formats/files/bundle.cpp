#include "probes/formats/files/bundle.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/ranges.h"
#include "base/text.h"
#include "probes/capture/capture.h"
#include "probes/formats/files/archive.h"
#include "probes/formats/files/budget.h"
#include "probes/formats/files/content.h"
#include "probes/formats/files/hosts.h"
#include "probes/formats/files/rounds.h"
#include "probes/formats/files/supplements.h"

namespace fabscope {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostMembers = 10'000;

// Whether it is whole, has counters, and has what the ports could do.
std::tuple<bool, bool, bool> richness(const Snapshot& snapshot) {
  bool counters = false;
  bool capabilities = false;
  for (const Device& device : snapshot.devices) {
    for (const Port& port : device.ports) {
      counters |= !port.counters.empty();
      capabilities |= port.enabled.gbps().has_value();
    }
  }
  return {snapshot.complete, counters, capabilities};
}

// A poorer dump that is from a later run still has news.
bool makes_needless(const Reading& one, const Reading& other) {
  const Snapshot& own = one.snapshot;
  if (!are_of_one_fabric(one, other)) return false;
  if (one.has_time && other.snapshot.time > own.time + kOneRun) return false;
  return std::tuple(richness(own), own.time, own.devices.size()) >=
         std::tuple(richness(other.snapshot), other.snapshot.time, other.snapshot.devices.size());
}

// Says why not, if they are not taken.
std::optional<std::string> take_tables(const std::string& name, std::string_view text, Bundle& bundle) {
  if (!bundle.tables)
    return "forwarding tables and partitions are not kept in the history; give them to path, triage, impact "
           "or verify";
  bundle.tables->push_back(read_tables(name, text));
  return std::nullopt;
}

// Chooses among the members of one folder or archive.
class Picker {
 public:
  Picker(Bundle& bundle, const std::string& host, std::size_t limit)
      : bundle_(bundle), host_(host), limit_(limit) {}

  void add(const std::string& name, std::string bytes) {
    hold_to(++members_, kMostMembers, "files");

    // What a damaged gzip may have cost before it failed.
    const std::size_t at_worst = bytes.starts_with("\x1f\x8b") ? std::min(limit_, bytes.size() * 1000) : 0;
    try {
      if (is_archive(bytes)) return skip(name, "an archive within another; give it to --from by itself");
      bytes = unpack_text(std::move(bytes), limit_);
    } catch (const Error& error) {
      if (error.cause() == Error::Cause::too_large) throw error.in(name);
      charge(at_worst);
      return skip(name, error.what());
    }
    charge(bytes.size());
    if (holds_tables(name, bytes)) {
      has_tables_ = true;
      if (const auto why = take_tables(name, bytes, bundle_)) {
        skip(name, *why);
      } else if (bundle_.tables->back().flaw.empty()) {
        tables_.push_back(name);
      }
      if (!holds_dump(bytes)) return;
    }
    try {
      Contents contents = read_contents(bytes, name, host_);
      for (Reading& reading : contents.readings) keep({name, std::move(reading)});
      for (HostOutput& output : contents.outputs) {
        for (const Reading& reading : output.alone) budget_.add(reading.snapshot);
        outputs_.push_back(std::move(output));
      }
      for (ethernet::SwitchReading& one : contents.switches) {
        budget_.add(one.device);
        switches_.push_back({name, std::move(one)});
      }
      if (!contents.unread.empty()) skip(fmt::format("a part of {}", name), listed(contents.unread));
    } catch (const FailedRun& error) {
      skip(name, error.what());
      failed_.push_back(failed_command(fmt::format("{}: {}", name, error.what()), name, host_));
    } catch (const UnknownFormat&) {
      if (trim(bytes).empty()) return void(empty_.emplace_back(name));
      skip(name, "no format that fabscope reads");
    } catch (const Error& error) {
      if (error.cause() == Error::Cause::too_large) throw error.in(name);
      if (!walks::is_walk(bytes)) return skip(name, error.what());
      switches_.push_back({name, walks::failed_walk(name, error.what())});
    }
  }

  void finish(const std::string& label) {
    settle_walks();
    std::vector<std::string> used = mapped(kept_, &SavedFile::label);
    append(used, mapped(outputs_, &HostOutput::label));
    append(used, mapped(switches_, &walks::SavedSwitch::label));
    append(used, joined_);
    sort_unique(used);
    append(used, tables_);
    std::vector<std::string> skips;
    for (const auto& [why, names] : skipped_)
      skips.push_back(fmt::format("skipped {}: {}", listed(names), why));
    if (used.empty() && !has_tables_)
      throw Error(fmt::format("holds no dump or snapshot{}{}", skips.empty() ? "" : "; ", listed(skips)));
    if (!used.empty()) bundle_.remarks.push_back(fmt::format("{}: used {}", label, listed(used)));
    for (const std::string& skip : skips) bundle_.remarks.push_back(fmt::format("{}: {}", label, skip));
    for (SavedFile& file : kept_) {
      // The richest dump of its folder is a sample of its own, and no supplement to another.
      file.reading.has_optics &= is_listing(file.reading.snapshot.failures);
      bundle_.files.push_back({fmt::format("{}: {}", label, file.label), std::move(file.reading)});
    }
    for (walks::SavedSwitch& one : switches_)
      bundle_.switches.push_back(
          {fmt::format("{}: {}", label, one.label), std::move(one.reading), &one != &switches_.front()});
    append(outputs_, failed_);
    for (HostOutput& output : outputs_) {
      output.label = fmt::format("{}: {}", label, output.label);
      output.is_member = true;
      bundle_.outputs.push_back(std::move(output));
    }
  }

 private:
  void charge(std::size_t bytes) { check_unpacked(unpacked_ += bytes, limit_); }

  void skip(const std::string& name, const std::string& why) { skipped_[why].push_back(name); }

  // A walk that fails leaves its file empty. Among other tools' files, one that cannot be read is only
  // skipped.
  void settle_walks() {
    const auto is_read = [](const walks::SavedSwitch& one) { return !one.reading.device.id.empty(); };
    if (std::ranges::none_of(switches_, is_read) && !(kept_.empty() && outputs_.empty())) {
      for (const walks::SavedSwitch& one : std::exchange(switches_, {}))
        skip(one.label, one.reading.failures.front().text);
    }
    std::set<std::pair<fs::path, fs::path>> kinds;  // folders and extensions
    std::set<fs::path> names;
    for (const walks::SavedSwitch& one : switches_) {
      const fs::path path = one.label;
      kinds.emplace(path.parent_path(), path.extension());
      names.insert(path.filename());
    }
    for (const fs::path& path : empty_) {
      const bool is_hidden = path.filename().string().starts_with('.');
      if (!is_hidden &&
          (kinds.contains({path.parent_path(), path.extension()}) || names.contains(path.filename()))) {
        switches_.push_back({path, walks::failed_walk(path, "its file is empty")});
      } else {
        skip(path, "no format that fabscope reads");
      }
    }
  }

  void give_way(const SavedFile& poorer, Reading& richer) {
    const bool adds = poorer.reading.has_optics;
    const bool is_old =
        poorer.reading.has_time && richer.snapshot.time > poorer.reading.snapshot.time + kOneRun;
    if (!is_old) take_facts(richer, poorer.reading);
    if (adds || richer.has_optics) take_optics(richer, poorer.reading);
    if (!adds) return skip(poorer.label, "a richer or newer file has the same fabric");
    if (is_old) return skip("the measurements of " + poorer.label, "they are of an earlier run");
    joined_.push_back(poorer.label);
  }

  void keep(SavedFile file) {
    const auto beats_it = [&](const SavedFile& other) { return makes_needless(other.reading, file.reading); };
    if (SavedFile* richer = first_where(kept_, beats_it)) return give_way(file, richer->reading);
    std::erase_if(kept_, [&](const SavedFile& other) {
      if (!makes_needless(file.reading, other.reading)) return false;
      give_way(other, file.reading);
      budget_.release(other.reading.snapshot);
      return true;
    });
    budget_.add(file.reading.snapshot);
    kept_.push_back(std::move(file));
  }

  Bundle& bundle_;
  const std::string& host_;
  std::size_t limit_;
  std::size_t members_ = 0;
  std::size_t unpacked_ = 0;
  Budget budget_;
  std::vector<SavedFile> kept_;
  std::vector<HostOutput> outputs_;
  std::vector<HostOutput> failed_;
  std::vector<walks::SavedSwitch> switches_;
  std::vector<fs::path> empty_;
  std::vector<std::string> joined_;  // the files that were added to another
  std::vector<std::string> tables_;  // the files whose tables were taken
  bool has_tables_ = false;
  std::map<std::string, std::vector<std::string>> skipped_;  // by why
};

std::vector<fs::path> files_in(const std::string& folder) {
  std::vector<fs::path> paths;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) paths.push_back(entry.path());
      if (paths.size() > kMostMembers) break;
    }
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot be read: " + error.code().message());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace

void Bundle::add_path(const std::string& path, const std::string& host) {
  std::string bytes;
  try {
    if (std::error_code ignored; path != "-" && fs::is_directory(path, ignored)) {
      Picker picker(*this, host, kMaxFileBytes);
      for (const fs::path& file : files_in(path)) {
        const std::string name = file.lexically_relative(path);
        try {
          bytes = read_bytes(file);
        } catch (const Error& error) {
          throw error.in(name);
        }
        picker.add(name, std::move(bytes));
      }
      return picker.finish(path);
    }
    bytes = read_bytes(path);
  } catch (const Error& error) {
    throw error.in(file_label(path));
  }
  add_bytes(file_label(path), std::move(bytes), kMaxFileBytes, host);
}

void Bundle::add_bytes(const std::string& label, std::string bytes, std::size_t limit,
                       const std::string& host) {
  try {
    if (!is_archive(bytes)) {
      const std::string text = unpack_text(std::move(bytes), limit);
      if (holds_tables(label, text)) {
        if (const auto why = take_tables(label, text, *this))
          remarks.push_back(fmt::format("skipped {}: {}", label, *why));
        if (!holds_dump(text)) return;
      }
      return add_text(label, text, host);
    }
    if (auto captured = capture::read_archive(bytes, limit)) {
      for (SavedFile& file : *captured) {
        const bool is_of_host = !file.reading.snapshot.host.empty();
        files.push_back({label + ": " + file.label, std::move(file.reading), is_of_host});
      }
      return;
    }
    Picker picker(*this, host, limit);
    for_each_member(bytes, limit, [&](const std::string& name, std::string content) {
      picker.add(name, std::move(content));
    });
    picker.finish(label);
  } catch (const Error& error) {
    throw error.in(label);
  }
}

void Bundle::add_text(const std::string& label, std::string_view text, const std::string& host) {
  Contents contents = read_contents(text, label, host);
  for (Reading& reading : contents.readings) files.push_back({label, std::move(reading)});
  for (HostOutput& output : contents.outputs) outputs.push_back(std::move(output));
  for (ethernet::SwitchReading& one : contents.switches) switches.push_back({label, std::move(one)});
  if (!contents.unread.empty())
    remarks.push_back(fmt::format("{}: not read: {}", label, listed(contents.unread)));
}

void Bundle::finish(const std::string& host) {
  MappedAdapters adapters;
  for (const SavedFile& file : files) {
    for (const Device& device : file.reading.snapshot.devices) {
      if (outputs.empty() || device.kind != Kind::adapter) continue;
      adapters[device.id] = &device;
      for (const Interned& alias : device.aliases) adapters[alias] = &device;
    }
  }
  name_hosts(outputs, host, adapters, remarks);
  const std::string first = outputs.empty() ? "" : outputs.front().label;
  const bool has_names_only = !outputs.empty() && std::ranges::all_of(outputs, [](const HostOutput& output) {
    return output.output.tool == Tool::ibdev2netdev;
  });
  for (SavedFile& file : read_in_rounds(std::exchange(outputs, {}), adapters))
    files.push_back(std::move(file));
  if (has_names_only) {
    const std::string remark = first + ": ibdev2netdev only names the interfaces; add the output of ibstat";
    if (files.empty()) throw Error(remark);
    remarks.push_back(remark);
  }
  add_supplements(files, remarks);
  for (SavedFile& file : walks::join_walks(std::exchange(switches, {}), remarks))
    files.push_back(std::move(file));
}

}  // namespace fabscope
