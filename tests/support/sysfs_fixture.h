#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/fake_sysfs.h"
#include "support/shell.h"

namespace fabscope::test {

// A jq filter that gives a line for each link: its ends, its status and its reasons.
inline constexpr const char* kLinkLines =
    R"jq([.links[] | [([.a, .b | values | "\(.name)/\(.port)"] | sort | join(" - ")), .status, .reasons[].code] |
          join(" ")] | sort[])jq";

// A host called `h`, which the real program scans into one history.
class SysfsTest : public testing::Test {
 protected:
  // Ten seconds after the last one.
  std::string scan(const std::string& options = "", const std::string& filter = kLinkLines) {
    seconds_ += 10;
    return shell.out(
        fmt::format("fabscope scan --sysroot root --host h --db h.db --time 2026-01-01T10:{:02}:{:02}Z "
                    "--format json {} | jq -cr '{}'",
                    seconds_ / 60, seconds_ % 60, options, filter));
  }

  std::string trouble(const std::string& options = "") {
    return scan(options, fmt::format(R"({} | select(endswith("healthy") | not))", kLinkLines));
  }

  // The function of an adapter under a root port of its own.
  std::string slot(int bus, const FakeSysfs::Files& files = {}) const {
    return sys.adapter(sys.bridge("", fmt::format("0000:00:{:02x}.0", bus)),
                       fmt::format("0000:{:02x}:00.0", bus), files);
  }

  Shell shell;
  FakeSysfs sys{shell.path("root")};

 private:
  int seconds_ = 0;
};

}  // namespace fabscope::test
