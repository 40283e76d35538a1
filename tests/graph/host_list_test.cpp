#include "graph/host_list.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "base/error.h"

namespace fabscope::query {
namespace {

using Names = std::vector<std::string>;

TEST(HostList, ExpandsAsSlurmDoes) {
  EXPECT_EQ(expand_host_list("gpu[0009-0011,0020],login1"),
            (Names{"gpu0009", "gpu0010", "gpu0011", "gpu0020", "login1"}));
  EXPECT_EQ(expand_host_list("r[1-2]n[9-10]"), (Names{"r1n9", "r1n10", "r2n9", "r2n10"}));
}

TEST(HostList, CompressesRunsOfOneStem) {
  EXPECT_EQ(compress_host_list({"gpu0011", "login", "gpu0009", "gpu0010", "gpu0020", "gpu0010", "a1-ib"}),
            "a1-ib,gpu[0009-0011,0020],login");
  EXPECT_EQ(compress_host_list({"n9", "n10", "n11"}), "n[9-11]");
}

TEST(HostList, ExpandsToTheNamesThatWereCompressed) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::set<std::string> hosts;
    for (int i = 0; i < 30; ++i)
      hosts.insert(fmt::format("r{}n{:0{}}{}", random() % 2, random() % 14, 1 + random() % 3,
                               random() % 2 ? "" : "x"));
    const Names expanded = expand_host_list(compress_host_list({hosts.begin(), hosts.end()}));
    EXPECT_EQ(std::multiset(expanded.begin(), expanded.end()), std::multiset(hosts.begin(), hosts.end()));
  }
}

TEST(HostList, RefusesWhatIsMalformedOrHuge) {
  for (const char* list : {"gpu[1-", "gpu[5-1]", "gpu[a]", "gpu[1-99999999999]", "a[1-999]b[1-999]"}) {
    EXPECT_THROW(expand_host_list(list), Error) << list;
  }
}

}  // namespace
}  // namespace fabscope::query
