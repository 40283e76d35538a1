#pragma once

#include <initializer_list>
#include <memory>
#include <vector>

namespace fabscope {

// A short list whose copies share their items, for what is nearly always empty, or the same on many ports.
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
  operator const std::vector<T>&() const { return items(); }
  const_iterator begin() const { return items().begin(); }
  const_iterator end() const { return items().end(); }
  bool empty() const { return !items_; }

  std::size_t size() const { return items().size(); }
  const T& front() const { return items_->front(); }
  const T& back() const { return items_->back(); }

  // Both copy the list.
  template <class Change>
  void edit(Change change) {
    std::vector<T> copy = items();
    change(copy);
    *this = std::move(copy);
  }
  void push_back(T item) {
    edit([&](std::vector<T>& all) { all.push_back(std::move(item)); });
  }

  bool operator==(const SharedList& other) const {
    return items_ == other.items_ || items() == other.items();
  }

 private:
  std::shared_ptr<const std::vector<T>> items_;
};

}  // namespace fabscope
