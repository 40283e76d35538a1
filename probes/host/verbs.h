#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace fabscope {

// An RDMA adapter's asynchronous events. libibverbs is loaded when first needed, and may be absent.
class VerbsEvents {
 public:
  enum class Event : std::uint8_t { other, port_changed, adapter_lost };

  // Null if the library, its driver for this adapter, or the permission is lacking.
  static std::unique_ptr<VerbsEvents> open(const std::string& adapter);

  struct Context;
  explicit VerbsEvents(Context* context) : context_(context) {}
  VerbsEvents(const VerbsEvents&) = delete;
  VerbsEvents& operator=(const VerbsEvents&) = delete;
  ~VerbsEvents();

  // Readable while an event waits.
  int descriptor() const;
  // Does not wait.
  Event take() const;

 private:
  Context* context_;
};

}  // namespace fabscope
