#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "graph/hash.h"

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

  const T* find(std::string_view id) const {
    for (const Node* node = root_.get(); node;) {
      const int order = id.compare(node->value->id);
      if (order == 0) return node->value.get();
      node = (order < 0 ? node->left : node->right).get();
    }
    return nullptr;
  }

  void put(T value) {
    if (!find(value.id)) ++size_;
    const std::uint64_t priority = Hash().add(value.id).value();
    root_ = insert(root_, std::make_shared<const T>(std::move(value)), priority);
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
  using Tree = std::shared_ptr<const Node>;
  using Value = std::shared_ptr<const T>;
  struct Node {
    Value value;
    std::uint64_t priority;
    Tree left;
    Tree right;
  };

  static Tree with(const Node& node, Tree left, Tree right) {
    return std::make_shared<const Node>(Node{node.value, node.priority, std::move(left), std::move(right)});
  }

  static Tree insert(const Tree& tree, const Value& value, std::uint64_t priority) {
    if (!tree) return with({value, priority}, nullptr, nullptr);
    const int order = value->id.compare(tree->value->id);
    if (order == 0) return with({value, priority}, tree->left, tree->right);
    Tree child = insert(order < 0 ? tree->left : tree->right, value, priority);
    if (child->priority <= tree->priority) {
      return order < 0 ? with(*tree, std::move(child), tree->right)
                       : with(*tree, tree->left, std::move(child));
    }
    return order < 0 ? with(*child, child->left, with(*tree, child->right, tree->right))
                     : with(*child, with(*tree, tree->left, child->left), child->right);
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
