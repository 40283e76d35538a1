#include <gmock/gmock.h>

#include "support/desk.h"
#include "support/refusal.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;

class Picture : public testing::Test, public Desk {
 protected:
  Picture() { sweep(0s); }

  std::string found(const std::string& typed) const {
    const Json answer = ask("search", {{"q", typed}});
    std::string hits;
    for (const Json& hit : answer["items"])
      hits += hit["kind"].get<std::string>() + " " + hit["name"].get<std::string>() + ";";
    return hits;
  }
};

TEST_F(Picture, TheMapHasTiersAndEveryCableInTwoSpokes) {
  const Json map = ask("map");
  for (const Json& node : map["nodes"]) {
    const std::string name = node["name"];
    EXPECT_EQ(node["y"], name.starts_with("gpu") ? 0 : name.starts_with("leaf") ? 1 : 2) << name;
  }
  int ends = 0;
  for (const Json& spoke : map["spokes"]) ends += spoke["links"].get<int>();
  EXPECT_EQ(ends, 2 * ask("summary")["links"].get<int>());
  EXPECT_EQ(map["hubs"].size(), 2U);
  EXPECT_TRUE(ask("map", {{"by", "load"}})["spokes"][0]["share"].is_null());
}

TEST_F(Picture, AFaultMovesNothing) {
  const Json before = ask("map");
  for (const char* name : {"leaf1/1", "leaf1/101", "leaf1/102"}) set_state(name, PortState::down);
  sweep();
  const Json after = ask("map");
  for (const char* key : {"nodes", "hubs", "spokes"}) EXPECT_EQ(before[key], after[key]) << key;
  EXPECT_EQ(after["amiss_count"], 3);
  EXPECT_EQ(ask("map", {{"at", format_time(kStart)}}), before);
}

TEST_F(Picture, SearchPutsWholeNamesFirst) {
  add_leaf("aleaf1", "far", 1);
  sweep();
  EXPECT_EQ(found("LEAF1"), "switch leaf1;switch aleaf1;");
  EXPECT_THAT(found("leaf1/101"), testing::StartsWith("link leaf1/101"));
  EXPECT_EQ(found("gpu2.example.org"), "host gpu2;");
  EXPECT_EQ(found("nothing/7"), "");
}

TEST_F(Picture, SortedLinksComeOnceEachAcrossPagesAndReverse) {
  set_state("leaf2/3", PortState::down);
  sweep();
  const auto all = [&](const std::string& sort) {
    Strings ids;
    for (std::string cursor;;) {
      const Json page = ask("links", {{"sort", sort}, {"limit", "5"}, {"cursor", cursor}});
      for (const Json& link : page["items"]) ids.push_back(link["id"]);
      if (page["next"].is_null()) return ids;
      cursor = page["next"];
    }
  };
  for (const std::string sort : {"status", "a", "b", "fabric", "gbps", "since"}) {
    const Strings ids = all(sort);
    EXPECT_THAT(ids, testing::UnorderedElementsAreArray(all(""))) << sort;
    EXPECT_EQ(all("-" + sort), Strings(ids.rbegin(), ids.rend())) << sort;
  }
  EXPECT_EQ(all("status").front(), ask("show", {{"thing", "leaf2/3"}})["id"]);
  EXPECT_THAT(refusal([&] { all("colour"); }), HasSubstr("'colour'"));
}

}  // namespace
}  // namespace fabscope::test
