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

TEST_F(Picture, NodesOfAGroupAreInTheOrderOfTheirNames) {
  for (const char* leaf : {"leaf10", "z", "annex-leaf"}) add_leaf(leaf, std::string(leaf) + "-host", 1);
  sweep();
  const Json map = ask("map");
  std::map<double, std::string> leaves;
  for (const Json& node : map["nodes"]) {
    if (node["y"] == 1) leaves[node["x"].get<double>()] = node["name"];
  }
  Strings names;
  for (const auto& [x, name] : leaves) names.push_back(name);
  EXPECT_EQ(names, (Strings{"annex-leaf", "leaf1", "leaf2", "leaf10", "z"}));
}

TEST_F(Picture, ASelectionHasItsCablesByNeighbourAndEachIsLitOnce) {
  set_state("leaf1/2", PortState::down);
  sweep();
  const Json map = ask("map", {{"select", "leaf1"}, {"a", "gpu1a"}, {"b", "gpu3a"}});
  EXPECT_EQ(map["nodes"][map["selected"]["node"].get<std::size_t>()]["name"], "leaf1");
  Strings cables;
  for (const Json& cable : map["selected"]["cables"]) {
    const std::string far = map["nodes"][cable["neighbour"].get<std::size_t>()]["name"];
    cables.push_back(end_text(cable["from"]) + " " + far + " " + cable["status"].get<std::string>());
  }
  EXPECT_EQ(cables,
            (Strings{"leaf1/1 gpu1 healthy", "leaf1/2 gpu2 failed", "leaf1/3 gpu3 healthy",
                     "leaf1/4 gpu4 healthy", "leaf1/101 spine1 healthy", "leaf1/102 spine2 healthy"}));
  EXPECT_EQ(map["lit"].size(), 6U);
}

TEST_F(Picture, AnAdapterSelectsItsHostAndAnUnknownNameIsRefused) {
  EXPECT_EQ(ask("map", {{"select", "gpu2a"}}), ask("map", {{"select", "GPU2"}}));
  EXPECT_EQ(ask("map", {{"select", "gpu2"}})["selected"]["cables"].size(), 2U);
  EXPECT_THAT(refusal([&] { ask("map", {{"select", "laef1"}}); }), HasSubstr("'laef1'"));
}

TEST_F(Picture, ABrokenPathComesWithItsVerdict) {
  for (const char* name : {"leaf1/2", "leaf2/2"}) set_state(name, PortState::down);
  sweep();
  const Json map = ask("map", {{"a", "gpu1"}, {"b", "gpu2"}});
  EXPECT_EQ(map["path"]["connected"], false);
  ASSERT_EQ(map["lit"].size(), 2U);
  EXPECT_EQ(map["lit"][1]["status"], "failed");
}

TEST_F(Picture, ACableThatWasNotReadCountsInBothItsSpokes) {
  set_state("leaf1/101", PortState::unknown);
  sweep();
  const Json map = ask("map");
  Strings unread;
  for (const Json& spoke : map["spokes"]) {
    if (spoke["unread"] == 1) unread.push_back(map["nodes"][spoke["node"].get<std::size_t>()]["name"]);
  }
  EXPECT_EQ(unread, (Strings{"leaf1", "spine1"}));
}

TEST_F(Picture, SearchPutsWholeNamesFirst) {
  add_leaf("aleaf1", "far", 1);
  sweep();
  EXPECT_EQ(found("LEAF1"), "switch leaf1;switch aleaf1;");
  EXPECT_THAT(found("leaf1/101"), testing::StartsWith("link leaf1/101"));
  EXPECT_EQ(found("gpu2.example.org"), "host gpu2;");
  EXPECT_EQ(found("nothing/7"), "");
}

TEST_F(Picture, ARackIsFoundAndAHostSaysWhereItStands) {
  for (const char* name : {"gpu1a", "gpu1b", "leaf2"}) device(name).details = {{"rack", "B07"}, {"row", "B"}};
  device("leaf1").details = {{"rack", "B070"}, {"row", "B"}};
  sweep();
  for (const char* typed : {"b07", "Rack B07", "row B, rack B07"})
    EXPECT_EQ(found(typed), "host gpu1;switch leaf2;") << typed;
  EXPECT_EQ(found("row b"), "host gpu1;switch leaf1;switch leaf2;");
  EXPECT_EQ(ask("search", {{"q", "gpu1"}})["items"][0]["place"], "row B, rack B07");
  EXPECT_EQ(ask("map", {{"select", "gpu1"}})["selected"]["place"], "row B, rack B07");
  EXPECT_THAT(text("show", {{"thing", "gpu1"}}), testing::StartsWith("host gpu1 in row B, rack B07, "));
  EXPECT_THAT(text("show", {{"thing", "gpu2"}}), testing::StartsWith("host gpu2, "));
}

TEST_F(Picture, ASwitchHasTheShortNameThatItAnswersTo) {
  device("leaf1").name = "MF0;east:MQM8700/U1";
  device("spine1").name = "MF0;core:MCS8500/L07/U2";
  sweep();
  const Json map = ask("map");
  Strings names;
  for (const Json& node : map["nodes"]) {
    if (node.contains("short_name")) names.push_back(node["short_name"]);
  }
  EXPECT_THAT(names, testing::UnorderedElementsAre("east", "core/L07/U2"));
}

TEST_F(Picture, TheStartOfAnIncidentsIdIsEnoughUnlessItIsAName) {
  set_state("leaf1/101", PortState::down);
  sweep();
  const std::string id = ask("incidents")["items"][0]["id"];
  const std::string start = id.substr(0, 3);
  EXPECT_EQ(ask("show", {{"thing", start}})["id"], id);
  EXPECT_EQ(ask("search", {{"q", start}})["items"][0]["id"], id);
  device("spine2").name = start;
  sweep();
  EXPECT_EQ(ask("show", {{"thing", start}})["thing"], "device");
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
