#pragma once

#include <fmt/format.h>

#include <atomic>
#include <compare>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace fabscope {

// An id or a name that is in memory once, however many ports and links bear it. It is the size of a pointer,
// reads like a constant string, and is freed with its last copy. Any thread may make and copy one.
class Interned {
 public:
  Interned() = default;
  Interned(std::string_view text) : node_(text.empty() ? nullptr : acquire(text)) {}
  Interned(const std::string& text) : Interned(std::string_view(text)) {}
  Interned(const char* text) : Interned(std::string_view(text)) {}
  Interned(const Interned& other) : node_(other.node_) {
    if (node_) node_->users.fetch_add(1, std::memory_order_relaxed);
  }
  Interned(Interned&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Interned& operator=(const Interned& other) {
    return node_ == other.node_ ? *this : *this = Interned(other);
  }
  Interned& operator=(Interned&& other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Interned() {
    if (node_) release(node_);
  }

  const std::string& str() const { return node_ ? node_->text : none(); }
  operator const std::string&() const { return str(); }
  operator std::string_view() const { return node_ ? node_->text : std::string_view(""); }

  bool empty() const { return !node_; }
  std::size_t size() const { return node_ ? node_->text.size() : 0; }
  bool starts_with(std::string_view text) const { return str().starts_with(text); }
  bool ends_with(std::string_view text) const { return str().ends_with(text); }
  std::size_t hash() const { return node_ ? node_->hash : 0; }
  // Printable ASCII with no space around it, which is worked out once.
  bool is_tidy() const { return !node_ || node_->is_tidy; }

  // Templates, so that no text is interned only to be compared.
  template <std::same_as<Interned> Own, std::convertible_to<std::string_view> Text>
  friend bool operator==(const Own& a, const Text& b) {
    if constexpr (std::is_same_v<Text, Interned>) {
      return a.node_ == b.node_;
    } else {
      return std::string_view(a) == std::string_view(b);
    }
  }
  template <std::same_as<Interned> Own, std::convertible_to<std::string_view> Text>
  friend std::strong_ordering operator<=>(const Own& a, const Text& b) {
    return std::string_view(a) <=> std::string_view(b);
  }
  friend std::string operator+(const Interned& a, const std::string& b) { return a.str() + b; }
  friend std::string operator+(const Interned& a, const char* b) { return a.str() + b; }
  friend std::string operator+(std::string a, const Interned& b) { return std::move(a) + b.str(); }
  friend std::string operator+(const char* a, const Interned& b) { return a + b.str(); }

 private:
  struct Node {
    std::string text;
    std::size_t hash;
    std::atomic<std::uint32_t> users;
    bool is_tidy;
  };
  struct Table;

  static Node* acquire(std::string_view text);
  static void release(Node* node);
  static const std::string& none();

  Node* node_ = nullptr;
};

}  // namespace fabscope

template <>
struct std::hash<fabscope::Interned> {
  std::size_t operator()(const fabscope::Interned& text) const noexcept { return text.hash(); }
};

template <>
struct fmt::formatter<fabscope::Interned> : formatter<std::string_view> {};
