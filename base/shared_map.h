#pragma once

#include <algorithm>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/hash.h"

namespace fabscope {

// Immutable values ordered by their `id`. A copy costs nothing and shares what neither side changes, so
// the writer can publish the whole fabric after touching a few links. One copy belongs to one thread;
// different copies may be used at once.
//
// It is a treap whose priorities are hashes of the ids; a change copies the path to it.
template <class T>
class SharedMap {
 public:
  std::size_t size() const { return size_; }

  // Both give null if it is absent.
  const T* find(std::string_view id) const {
    const Node* node = node_of(id);
    return node ? node->value.get() : nullptr;
  }
  std::shared_ptr<const T> share(std::string_view id) const {
    const Node* node = node_of(id);
    return node ? node->value : nullptr;
  }

  void put(T value) {
    const Node node = leaf(std::make_shared<const T>(std::move(value)));
    root_ = merge(root_, {&node, 1});
  }

  // Costs less than a put for each. No two may have one id.
  void put_all(std::vector<std::shared_ptr<const T>> values) {
    std::vector<Node> sorted;
    sorted.reserve(values.size());
    for (Value& value : values) sorted.push_back(leaf(std::move(value)));
    const auto by_id = [](const Node& a, const Node& b) { return a.value->id < b.value->id; };
    if (!std::ranges::is_sorted(sorted, by_id)) std::ranges::sort(sorted, by_id);
    root_ = merge(root_, sorted);
  }

  void erase(std::string_view id) {
    if (!find(id)) return;
    --size_;
    root_ = remove(root_, id);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for_each_after("", [&](const T& value) {
      visit(value);
      return true;
    });
  }

  // Visits the values whose id is greater than `id`, in order, for as long as `visit` returns true.
  template <class Visit>
  void for_each_after(std::string_view id, Visit visit) const {
    walk(root_.get(), id, visit);
  }

 private:
  struct Node;
  using Tree = boost::intrusive_ptr<const Node>;  // a shared_ptr would make a node two thirds larger
  using Value = std::shared_ptr<const T>;
  struct Node : boost::intrusive_ref_counter<Node> {
    Node(std::uint32_t priority, Value value, Tree left = {}, Tree right = {})
        : priority(priority), value(std::move(value)), left(std::move(left)), right(std::move(right)) {}

    std::uint32_t priority;
    Value value;
    Tree left;
    Tree right;
  };

  const Node* node_of(std::string_view id) const {
    const Node* node = root_.get();
    for (int order = 0; node && (order = id.compare(std::string_view(node->value->id))) != 0;) {
      node = (order < 0 ? node->left : node->right).get();
    }
    return node;
  }

  static Tree with(const Node& node, Tree left, Tree right) {
    return new Node(node.priority, node.value, std::move(left), std::move(right));
  }

  static Node leaf(Value value) {
    const auto priority = static_cast<std::uint32_t>(Hash().add(value->id).value());
    return {priority, std::move(value)};
  }

  // The parts before and after an id that the tree does not have.
  static std::pair<Tree, Tree> split(const Tree& tree, std::string_view id) {
    if (!tree) return {};
    const bool goes_left = tree->value->id < id;
    auto [left, right] = split(goes_left ? tree->right : tree->left, id);
    if (goes_left) return {with(*tree, tree->left, std::move(left)), std::move(right)};
    return {std::move(left), with(*tree, std::move(right), tree->right)};
  }

  // An id has one priority, so a new node that outranks the root is not in the tree.
  Tree merge(const Tree& tree, std::span<const Node> sorted) {
    if (sorted.empty()) return tree;
    auto top = std::ranges::max_element(sorted,
                                        [](const Node& a, const Node& b) { return a.priority < b.priority; });
    if (!tree || top->priority > tree->priority) {
      ++size_;
      const auto [left, right] = split(tree, top->value->id);
      return with(*top, merge(left, {sorted.begin(), top}), merge(right, {top + 1, sorted.end()}));
    }
    top = std::ranges::partition_point(sorted,
                                       [&](const Node& node) { return node.value->id < tree->value->id; });
    const bool replaces = top != sorted.end() && top->value->id == tree->value->id;
    return with(replaces ? *top : *tree, merge(tree->left, {sorted.begin(), top}),
                merge(tree->right, {replaces ? top + 1 : top, sorted.end()}));
  }

  static Tree join(const Tree& left, const Tree& right) {
    if (!left || !right) return left ? left : right;
    return left->priority > right->priority ? with(*left, left->left, join(left->right, right))
                                            : with(*right, join(left, right->left), right->right);
  }

  static Tree remove(const Tree& tree, std::string_view id) {
    const int order = id.compare(tree->value->id);
    if (order == 0) return join(tree->left, tree->right);
    return order < 0 ? with(*tree, remove(tree->left, id), tree->right)
                     : with(*tree, tree->left, remove(tree->right, id));
  }

  template <class Visit>
  static bool walk(const Node* node, std::string_view after, Visit& visit) {
    if (!node) return true;
    if (after < node->value->id && !(walk(node->left.get(), after, visit) && visit(*node->value)))
      return false;
    return walk(node->right.get(), after, visit);
  }

  Tree root_;
  std::size_t size_ = 0;
};

}  // namespace fabscope
