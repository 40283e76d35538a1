#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "probes/formats/files/archive.h"
#include "probes/formats/files/budget.h"
#include "probes/formats/files/content.h"
#include "probes/host/sysroot_kinds.h"

namespace fabscope::sysroot {
namespace {

constexpr std::int64_t kMaxUnpackedBytes = std::int64_t{256} << 20;
constexpr std::size_t kMaxEntries = 250'000;

struct Node {
  std::shared_ptr<const std::string> bytes;  // of a readable file, shared with its hard links
  std::string target;                        // of a symbolic link
  std::map<std::string, Node> children;
};

// Follows no link. Null if absent.
const Node* find(const Node& root, const std::string& path) {
  const Node* node = &root;
  for (const std::string& part : components(path)) {
    if (node) node = value_at(node->children, part);
  }
  return node;
}

class Archive final : public LinkFollower {
 public:
  explicit Archive(std::shared_ptr<const Node> root) : root_(std::move(root)) {}

  std::optional<std::string> read(const std::string& path) const override {
    const Node* node = follow(path);
    return node && node->bytes ? std::optional(*node->bytes) : std::nullopt;
  }

  std::vector<std::string> list(const std::string& path) const override {
    const Node* node = follow(path);
    if (!node) return {};
    return mapped(node->children, [](const auto& child) { return child.first; });
  }

  std::optional<std::string> link_at(const std::string& path) const override {
    const Node* node = find(*root_, path);
    return node ? std::optional(node->target) : std::nullopt;
  }

 private:
  const Node* follow(const std::string& path) const {
    const auto real = resolve(path);
    return real ? find(*root_, *real) : nullptr;
  }

  std::shared_ptr<const Node> root_;
};

// Whether a relative path, taken from a folder so many levels down, passes above the top.
bool climbs_out(const std::string& path, std::size_t depth) {
  for (const std::string& part : components(path)) {
    if (part == ".." && depth == 0) return true;
    depth = part == ".." ? depth - 1 : depth + 1;
  }
  return false;
}

Error leads_outside(const std::string& name, const std::string& target) {
  return Error(
      fmt::format("the link {} leads outside the archive, to {}", in_quotes(name), in_quotes(target)));
}

class Loader {
 public:
  explicit Loader(const std::string& path) {
    if (archive_read_open_filename(reader_.get(), path.c_str(), 1 << 16) != ARCHIVE_OK)
      throw archive_failure(reader_.get(), "is neither a folder nor a tar archive");
  }

  std::shared_ptr<const Sysroot> load() {
    while (archive_entry* entry = next_entry(reader_.get())) add(entry);
    if (is_sys(Archive(root_))) {
      const auto sys = std::exchange(root_, std::make_shared<Node>());
      root_->children.emplace("sys", std::move(*sys));
    }
    const Node* top = find(*root_, top_folder(Archive(root_)));
    // Trimmed copies of sysfs are full of links to what was left out.
    for (const auto& [name, target] : absolute_links_) {
      if (climbs_out(target, 0) || !(target.starts_with("/sys/") || find(*top, target)))
        throw leads_outside(name, target);
    }
    if (!find(*top, "/sys")) throw Error("holds no folder 'sys', at its top or in one folder there");
    return std::make_shared<Archive>(std::shared_ptr<const Node>(root_, top));
  }

 private:
  static std::string text_of(const char* path) {
    std::string text = path ? path : "";
    if (text.size() > PATH_MAX)
      throw Error(fmt::format("the path {} is longer than the limit of {} bytes", in_quotes(text), PATH_MAX));
    return text;
  }

  // By the header, before anything is unpacked. A sparse file is larger than its part of the stream.
  void count_bytes(std::int64_t size) {
    declared_ += std::min(size, kMaxUnpackedBytes + 1);
    if (std::max(declared_, archive_filter_bytes(reader_.get(), 0)) > kMaxUnpackedBytes)
      throw too_large(kMaxUnpackedBytes, " once unpacked");
  }

  // Folders that a path only implies count as entries too.
  Node& make(const std::vector<std::string>& parts) {
    Node* node = root_.get();
    std::size_t made = 0;
    for (const std::string& part : parts) {
      const auto [child, is_new] = node->children.try_emplace(part);
      made += is_new ? 1 : 0;
      node = &child->second;
    }
    entries_ += std::max<std::size_t>(made, 1);
    hold_to(entries_, kMaxEntries, "entries");
    return *node;
  }

  void add(archive_entry* entry) {
    const std::string name = text_of(archive_entry_pathname(entry));
    const std::vector<std::string> parts = components(name);
    if (name.starts_with('/') || contains(parts, ".."))
      throw Error(fmt::format("the path {} leads outside the archive", in_quotes(name)));
    const std::int64_t size = std::max<std::int64_t>(archive_entry_size(entry), 0);
    count_bytes(size);
    Node& node = make(parts);
    if (parts.empty()) return;
    node.bytes = nullptr;
    node.target = text_of(archive_entry_symlink(entry));
    if (const std::string twin = text_of(archive_entry_hardlink(entry)); !twin.empty()) {
      if (twin.starts_with('/') || climbs_out(twin, 0)) throw leads_outside(name, twin);
      if (const Node* original = find(*root_, twin)) node.bytes = original->bytes;
    } else if (node.target.starts_with('/')) {
      absolute_links_.emplace_back(name, node.target);
    } else if (climbs_out(node.target, parts.size() - 1)) {
      throw leads_outside(name, node.target);
    } else if (archive_entry_filetype(entry) == AE_IFREG && std::cmp_less_equal(size, kMaxFileBytes)) {
      std::string bytes(size, '\0');
      if (archive_read_data(reader_.get(), bytes.data(), bytes.size()) < 0)
        throw archive_failure(reader_.get());
      node.bytes = std::make_shared<std::string>(std::move(bytes));
    }
  }

  ArchiveReader reader_ = archive_reader();
  std::shared_ptr<Node> root_ = std::make_shared<Node>();
  std::vector<std::pair<std::string, std::string>> absolute_links_;  // name and target
  std::int64_t declared_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace

std::shared_ptr<const Sysroot> open_archive(const std::string& path) { return Loader(path).load(); }

}  // namespace fabscope::sysroot
