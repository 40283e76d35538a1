#include "base/interned.h"

#include <boost/unordered/unordered_flat_set.hpp>
#include <mutex>

#include "base/text.h"

namespace fabscope {

struct Interned::Table {
  struct Wanted {
    std::string_view text;
    std::size_t hash;
  };
  // Hashes and compares nodes, and texts that may have none yet.
  struct ByText {
    using is_transparent = void;

    std::size_t operator()(const Node* node) const { return node->hash; }
    std::size_t operator()(const Wanted& wanted) const { return wanted.hash; }
    bool operator()(const Node* a, const Node* b) const { return a == b; }
    bool operator()(const Wanted& wanted, const Node* node) const { return wanted.text == node->text; }
  };

  // Never destroyed, since constants elsewhere let go of their texts as the program ends.
  static Table& instance() {
    static Table& table = *new Table;
    return table;
  }

  std::mutex mutex;
  boost::unordered_flat_set<Node*, ByText, ByText> nodes;
};

Interned::Node* Interned::acquire(std::string_view text) {
  const Table::Wanted wanted{text, std::hash<std::string_view>()(text)};
  Table& table = Table::instance();
  const std::lock_guard lock(table.mutex);
  if (const auto found = table.nodes.find(wanted); found != table.nodes.end()) {
    (*found)->users.fetch_add(1, std::memory_order_relaxed);
    return *found;
  }
  const bool is_tidy = is_plain(text) && trim(text).size() == text.size();
  return *table.nodes.insert(new Node{std::string(text), wanted.hash, 1, is_tidy}).first;
}

// The last user leaves under the lock, or `acquire` could hand out a node that is being freed.
void Interned::release(Node* node) {
  for (std::uint32_t users = node->users.load(); users > 1;) {
    if (node->users.compare_exchange_weak(users, users - 1)) return;
  }
  Table& table = Table::instance();
  const std::lock_guard lock(table.mutex);
  if (--node->users > 0) return;
  table.nodes.erase(node);
  delete node;
}

const std::string& Interned::none() {
  static const std::string kNone;
  return kNone;
}

}  // namespace fabscope
