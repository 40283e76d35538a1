#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "probes/host/descriptor.h"
#include "probes/host/host.h"
#include "probes/host/verbs.h"
#include "probes/probe.h"

namespace fabscope {

// Hears from the kernel that a link or a device of this host has changed. A host's probes share one.
class KernelEvents {
 public:
  // It subscribes at once, so that nothing is lost between a reading and `listen`.
  explicit KernelEvents(Host host);

  // Follows the ports of a reading. Returns whether a change of each will be heard.
  bool follow(const Snapshot& snapshot);
  // The first caller listens for all, and the others return at once. Throws Error if the kernel refused.
  void listen(const Listener& listener);

 private:
  bool watch(int descriptor) const;
  bool follow_infiniband(const Device& adapter);
  bool is_news(int descriptor);
  bool is_link_news(std::string_view datagram) const;
  bool is_device_news(std::string_view datagram) const;

  const Host host_;
  const Descriptor ready_;  // an epoll of all the others
  const Descriptor wake_;
  const Descriptor links_;
  const Descriptor devices_;
  std::atomic<bool> is_taken_ = false;

  std::mutex mutex_;
  std::string refusal_;
  std::set<std::string> interfaces_;
  std::map<std::string, std::unique_ptr<VerbsEvents>> adapters_;  // by the kernel's names
};

}  // namespace fabscope
