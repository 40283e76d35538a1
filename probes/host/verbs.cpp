#include "probes/host/verbs.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace fabscope {

// The start of ibv_context, which programs read directly, so that it cannot change.
struct VerbsEvents::Context {
  void* device;
  std::array<void*, 32> operations;
  int command_descriptor;
  int event_descriptor;
};

namespace {

template <class Function>
Function* verbs_function(const char* name) {
  static void* const library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL);
  return library ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

}  // namespace

std::unique_ptr<VerbsEvents> VerbsEvents::open(const std::string& adapter) {
  const auto list = verbs_function<void**(int*)>("ibv_get_device_list");
  void** devices = list ? list(nullptr) : nullptr;
  if (!devices) return nullptr;
  Context* context = nullptr;
  for (void** device = devices; *device && !context; ++device) {
    if (verbs_function<const char*(void*)>("ibv_get_device_name")(*device) == adapter)
      context = verbs_function<Context*(void*)>("ibv_open_device")(*device);
  }
  verbs_function<void(void**)>("ibv_free_device_list")(devices);
  if (!context) return nullptr;
  auto events = std::make_unique<VerbsEvents>(context);
  return fcntl(events->descriptor(), F_SETFL, O_NONBLOCK) == 0 ? std::move(events) : nullptr;
}

VerbsEvents::~VerbsEvents() { verbs_function<int(Context*)>("ibv_close_device")(context_); }

int VerbsEvents::descriptor() const { return context_->event_descriptor; }

// Only the events of queues must be acknowledged, and this context has none.
VerbsEvents::Event VerbsEvents::take() const {
  constexpr std::uint32_t kDeviceFatal = 8;
  constexpr std::uint32_t kPortActive = 9;
  constexpr std::uint32_t kPortError = 10;
  ib_uverbs_async_event_desc event{};
  const ssize_t size = ::read(descriptor(), &event, sizeof event);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return Event::other;
  if (size <= 0 || event.event_type == kDeviceFatal) return Event::adapter_lost;
  return event.event_type == kPortActive || event.event_type == kPortError ? Event::port_changed
                                                                           : Event::other;
}

}  // namespace fabscope
