#pragma once

#include <memory>

namespace fabscope {

// A value that is shared with readers, and copied only for as long as a step edits it. So a quiet link is in
// memory once. A reference that was taken before `edit` goes on showing the settled value.
template <class T>
class CopyOnWrite {
 public:
  CopyOnWrite() = default;
  explicit CopyOnWrite(T value) : edited_(std::make_unique<T>(std::move(value))) {}
  explicit CopyOnWrite(std::shared_ptr<const T> settled) : settled_(std::move(settled)) {}

  const T& operator*() const { return edited_ ? *edited_ : *settled_; }
  const T* operator->() const { return &**this; }
  T& edit() {
    if (!edited_) edited_ = std::make_unique<T>(*settled_);
    return *edited_;
  }

  // Null until it is first settled.
  const std::shared_ptr<const T>& settled() const { return settled_; }
  bool has_changed() const { return edited_ && (!settled_ || *edited_ != *settled_); }

  // Gives up a copy that has not changed, and with it all references.
  void drop_idle_copy() {
    if (!has_changed()) edited_.reset();
  }

  // Ends the edit, and with it all references. Returns whether the value changed. `like` is shared if it is
  // equal.
  bool settle(const std::shared_ptr<const T>& like = nullptr) {
    const bool changed = has_changed();
    if (changed) settled_ = like && *like == *edited_ ? like : std::make_shared<const T>(std::move(*edited_));
    edited_.reset();
    return changed;
  }

 private:
  std::shared_ptr<const T> settled_;
  std::unique_ptr<T> edited_;
};

}  // namespace fabscope
