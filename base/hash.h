#pragma once

#include <cstdint>
#include <string_view>

namespace fabscope {

// FNV-1a with a final mix. Link and incident ids come from it and are stored, so it must never change.
class Hash {
 public:
  Hash& add(std::uint64_t number) {
    state_ = (state_ ^ number) * 0x100000001b3;
    state_ ^= state_ >> 29;
    return *this;
  }

  Hash& add(std::string_view text) {
    for (const char byte : text) state_ = (state_ ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    return add(text.size());
  }

  std::uint64_t value() const {
    const std::uint64_t mixed = (state_ ^ (state_ >> 33)) * 0xff51afd7ed558ccd;
    return mixed ^ (mixed >> 33);
  }

 private:
  std::uint64_t state_ = 0xcbf29ce484222325;
};

}  // namespace fabscope
