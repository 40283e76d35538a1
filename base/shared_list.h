#pragma once

#include <initializer_list>
#include <memory>
#include <vector>

namespace fabscope {

// A short list whose copies share their items, for what a host's hundreds of ports all say alike.
template <class T>
class SharedList {
 public:
  using value_type = T;
  using const_iterator = typename std::vector<T>::const_iterator;

  SharedList() = default;
  SharedList(std::initializer_list<T> items) : SharedList(std::vector<T>(items)) {}
  SharedList(std::vector<T> items)
      : items_(items.empty() ? nullptr : std::make_shared<const std::vector<T>>(std::move(items))) {}

  const std::vector<T>& items() const {
    static const std::vector<T> kNone;
    return items_ ? *items_ : kNone;
  }
  const_iterator begin() const { return items().begin(); }
  const_iterator end() const { return items().end(); }
  bool empty() const { return !items_; }

  // Copies the list.
  void push_back(T item) {
    std::vector<T> longer = items();
    longer.push_back(std::move(item));
    *this = std::move(longer);
  }

  bool operator==(const SharedList& other) const {
    return items_ == other.items_ || items() == other.items();
  }

 private:
  std::shared_ptr<const std::vector<T>> items_;
};

}  // namespace fabscope
