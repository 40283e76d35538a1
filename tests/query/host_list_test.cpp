#include "query/host_list.h"

#include <gtest/gtest.h>

#include "graph/error.h"

namespace fabscope::query {
namespace {

using Names = std::vector<std::string>;

TEST(HostList, ExpandsAsSlurmDoes) {
  EXPECT_EQ(expand_host_list("gpu[0009-0011,0020],login1"),
            (Names{"gpu0009", "gpu0010", "gpu0011", "gpu0020", "login1"}));
  EXPECT_EQ(expand_host_list("r[1-2]n[9-10]"), (Names{"r1n9", "r1n10", "r2n9", "r2n10"}));
}

TEST(HostList, RefusesWhatIsMalformedOrHuge) {
  for (const char* list : {"gpu[1-", "gpu[5-1]", "gpu[a]", "gpu[1-99999999999]", "a[1-999]b[1-999]"}) {
    EXPECT_THROW(expand_host_list(list), Error) << list;
  }
}

}  // namespace
}  // namespace fabscope::query
