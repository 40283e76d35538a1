#include "probes/host/sysroot.h"

namespace fabscope {

namespace {

class Empty final : public Sysroot {
  std::optional<std::string> read(const std::string&) const override { return {}; }
  std::vector<std::string> list(const std::string&) const override { return {}; }
  std::optional<std::string> resolve(const std::string&) const override { return {}; }
};

}  // namespace

std::shared_ptr<const Sysroot> open_sysroot(const std::string&) { return std::make_shared<Empty>(); }

}  // namespace fabscope
