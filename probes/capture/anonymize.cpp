#include "probes/capture/anonymize.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/ranges.h"
#include "base/text.h"
#include "graph/port_aliases.h"
#include "probes/capture/scrubber.h"
#include "probes/ethernet/switches.h"
#include "probes/formats/snapshot/json.h"
#include "probes/host/attributes.h"
#include "probes/host/interfaces.h"

namespace fabscope::capture {
namespace {

// Snapshots are walked as JSON, so that a field which is added later is cleaned too.
using Document = nlohmann::ordered_json;
using Text = Scrubber::Text;

// Calls `visit` for each string, with the name of the member that it is in.
template <class Visit>
void for_each_string(Document& value, const std::string& key, const Visit& visit) {
  if (value.is_string()) return visit(key, value.get_ref<std::string&>());
  if (!value.is_structured()) return;
  for (auto item = value.begin(); item != value.end(); ++item)
    for_each_string(*item, value.is_object() ? item.key() : key, visit);
}

// Of a snapshot's member, or of a file.
bool names_an_identifier(const std::string& key) {
  static const std::set<std::string> kKeys{"host", "hostname", "boot_id", "chassis", "domain", "cluster"};
  return kKeys.contains(key) || key.find("serial") != std::string::npos || key.ends_with("uuid");
}

// Of "gpu:GPU-1234" and "nvml@gpu01", the part that is ours.
std::size_t length_of_scheme(const std::string& key, std::string_view text) {
  if (key == "source")
    return text == "infiniband" || text == "ibqueryerrors" || text == kUnnamedSource ? text.size()
                                                                                     : text.find('@') + 1;
  if (key != "id" && key != "device" && key != "aliases") return 0;
  const std::size_t colon = text.find_first_of(":/");
  if (colon == std::string_view::npos || text[colon] != ':') return 0;
  return colon + 1 + (text.starts_with(kStandIn) ? length_of_scheme(key, text.substr(colon + 1)) : 0);
}

// Firmware's versions may look like IP addresses.
bool is_version(const std::string& key) { return key.ends_with("firmware") || key == "fw_ver"; }

// All that is left are short words, such as the mark of a card that manages NVSwitches.
std::string blank_vpd(std::string bytes) {
  constexpr std::ptrdiff_t kLongestKept = 3;
  const auto is_letter = [](char c) { return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z'); };
  for (auto word = bytes.begin(); word != bytes.end();) {
    const auto end =
        std::find_if_not(word + 1, bytes.end(), [&](char c) { return is_letter(*word) && is_letter(c); });
    if (*word != '_' && (!is_letter(*word) || end - word > kLongestKept)) std::fill(word, end, '\0');
    word = end;
  }
  return bytes;
}

// These failures name switches that may be nowhere else in the snapshot.
void drop_switches_names(Document& document) {
  if (!document.contains("failures")) return;
  for (Document& failure : document["failures"]) {
    if (failure["code"] != kSwitchUnread && failure["code"] != ethernet::kNotAsked) continue;
    failure["text"] = "a switch was not read";
    failure.erase("port");
  }
}

class Anonymizer {
 public:
  explicit Anonymizer(const Capture& capture) : capture_(capture) {
    for (const std::string& json : capture.snapshots) documents_.push_back(Document::parse(json));
    for (Document& document : documents_) drop_switches_names(document);
    // The first sight of a GUID or a name settles its stand-in, so the order matters.
    for (Document& document : documents_) learn_makers(document);
    learn_name(capture.host);
    for (Document& document : documents_) learn_names(document);
    for (const auto& [path, node] : capture.files) learn_file(path, node);
    for (const Document& document : documents_) learn_descriptions(document);
  }

  Capture result() {
    Capture result{capture_.version, capture_.time, scrubber_.scrub(capture_.host, Text::prose), true};
    for (Document& document : documents_) {
      for_each_string(document, "",
                      [&](const std::string& key, std::string& text) { text = clean(key, text); });
      // Devices are listed by id, and the order of the old ones would tell of them.
      result.snapshots.push_back(to_snapshot_json(read_snapshot_json(document.dump()).snapshot));
    }
    for (const auto& [path, node] : capture_.files) {
      result.files[scrubber_.scrub(path, Text::of_program)] = {
          node.bytes ? clean_file(path, *node.bytes) : std::nullopt,
          scrubber_.scrub(node.target, Text::of_program)};
    }
    return result;
  }

 private:
  void learn_makers(Document& document) {
    constexpr std::string_view kGuidId = "ib:0x";
    for_each_string(document, "", [&](const std::string&, const std::string& text) {
      if (text.starts_with(kGuidId)) scrubber_.pseudonyms().keep_maker_of(text.substr(kGuidId.size()));
    });
  }

  void learn_name(std::string_view name) {
    scrubber_.learn(name);
    scrubber_.learn(name.substr(0, name.find('.')));
  }

  void learn_names(Document& document) {
    for_each_string(document, "", [&](const std::string& key, const std::string& text) {
      const std::string_view rest = std::string_view(text).substr(length_of_scheme(key, text));
      const bool is_id =
          rest.size() < text.size() && !text.starts_with("pci:") && !text.starts_with(kStandIn);
      if (key == kAnnouncedAs || key == kFarPortAnnounced) scrubber_.learn_interface(text);
      if (key == ethernet::kAskedAt) learn_name(text.substr(0, text.find(':')));
      if (names_an_identifier(key) || key == "source" || is_id)
        learn_name(is_id ? rest.substr(0, rest.find('/')) : rest);
    });
    const auto add_port = [&](const Document& port) { scrubber_.learn_interface(port.value("port", "")); };
    for (const Document& device : document["devices"]) {
      // A neighbour that LLDP names has no `host`.
      if (!device.contains("host") && !device.value("id", "").starts_with("ib:") &&
          device.value("kind", "") == "adapter")
        learn_name(device.value("name", ""));
      // One that no listing has is called as on the command line, or after its file.
      const std::string id = device.value("id", "");
      const std::string own = device.value("host", "") + "/";
      const std::string name =
          device.value("kind", "") == "adapter" && id.starts_with(own) ? id.substr(own.size()) : "";
      if (!name.empty()) scrubber_.learn_adapter(name);
      for (const Document& port : device["ports"]) {
        if (port["fabric"] != "ethernet" && port.value("port", "") != name) continue;
        add_port(port);
        if (port.contains("remote")) add_port(port["remote"]);
      }
    }
  }

  void learn_file(const std::string& path, const sysroot::Recorded& node) {
    const std::string name = base_name(path);
    if (node.bytes && names_an_identifier(name)) learn_name(first_line(*node.bytes));
    if (path == interface_folder(name)) scrubber_.learn_interface(name);
  }

  // A host's probe calls a device "HOST gpu0". Any other name is a site's.
  void learn_descriptions(const Document& document) {
    const std::string host = document.value("host", "");
    for (const Document& device : document["devices"]) {
      const std::string name = device.value("name", "");
      if (host.empty() || !name.starts_with(host + " ")) scrubber_.learn_description(name);
    }
  }

  // What stands before the host in "nvml@", "port-NAME@", or with --source in "west.nvml@".
  std::string clean_probe(const std::string& text) {
    constexpr std::string_view kPort = "port-";
    const std::size_t port = ("." + text).find(fmt::format(".{}", kPort));
    const std::size_t own = port != std::string::npos ? port : text.rfind('.') + 1;
    const std::size_t name = port != std::string::npos ? port + kPort.size() : text.size();
    return scrubber_.pseudonyms().name(text.substr(0, own)) + text.substr(own, name - own) +
           scrubber_.scrub(text.substr(name), Text::prose);
  }

  std::string clean(const std::string& key, const std::string& text) {
    // These hold nothing but the schema's words, even if a file was called "transceiver.txt".
    static const std::set<std::string> kFixedWords{"kind",     "state",     "fabric",       "medium",
                                                   "severity", "saturated", "driver_status"};
    static const std::set<std::string> kOwnWords{"code",  "speed",  "port",        "events",
                                                 "model", "vendor", "driver_flags"};
    if (key == "time" || key == "sampled_at" || is_version(key) || kFixedWords.contains(key)) return text;
    const std::size_t scheme = length_of_scheme(key, text);
    const std::string start = text.substr(0, scheme);
    return (key == "source" ? clean_probe(start) : start) +
           scrubber_.scrub(text.substr(scheme), key == "description" || key == "management" ? Text::of_site
                                                : kOwnWords.contains(key)                   ? Text::of_program
                                                                                            : Text::prose);
  }

  // KFD gives in decimal what a snapshot has in hexadecimal.
  std::string clean_properties(const std::string& text) {
    std::string result;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      const std::string name = line.substr(0, line.find(' '));
      const auto number = name == "unique_id" || name == "hive_id"
                              ? parse_number(trim(line.substr(name.size())))
                              : std::nullopt;
      if (number)
        line = fmt::format(
            "{} {}", name,
            parse_hex(scrubber_.pseudonyms().digits(fmt::format("{:016x}", *number))).value_or(0));
      result += line + "\n";
    }
    return result;
  }

  // Nothing for a file that cannot be cleaned, which then counts as unreadable.
  std::optional<std::string> clean_file(const std::string& path, std::string bytes) {
    // The header of PCI's configuration space. The card's serial number is among the capabilities after it.
    constexpr std::size_t kConfigHeader = 64;
    const std::string name = base_name(path);
    if (name == "gpu_metrics" || is_version(name)) return bytes;
    if (name == "config") return bytes.substr(0, kConfigHeader);
    if (name == "vpd") return blank_vpd(bytes);
    bytes.erase(bytes.find_last_not_of('\0') + 1);
    const bool is_text = std::ranges::all_of(
        bytes, [](char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\t' || c == '\r'; });
    const bool is_attribute = path.starts_with("/sys/") || path == "/proc/uptime";
    if (!is_text || !(is_attribute || names_an_identifier(name))) return std::nullopt;
    if (name == "properties") return clean_properties(bytes);
    return scrubber_.scrub(bytes, name == "node_desc" || name == "ifalias" ? Text::of_site
                                  : names_an_identifier(name)              ? Text::prose
                                                                           : Text::of_program);
  }

  const Capture& capture_;
  std::vector<Document> documents_;
  Scrubber scrubber_;
};

}  // namespace

Capture anonymized(const Capture& capture) { return Anonymizer(capture).result(); }

}  // namespace fabscope::capture
