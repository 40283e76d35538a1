#include "probes/formats/places/places.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;

std::string listed(std::string_view bytes) {
  try {
    std::string text;
    for (const auto& [name, place] : places::read_places(bytes)) text += name + ": " + place.text() + "\n";
    return text;
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Places, AListReadsTheSameHoweverItWasSaved) {
  const std::string expected = "gpu1: row B, rack B07, U12\ngpu2: row B, rack B07, U12\nleaf 1: Rack 9\n";
  EXPECT_EQ(listed("Name,Row,Rack,U\ngpu[1-2],B,B07,12\nleaf 1,,Rack 9,\n"), expected);
  EXPECT_EQ(
      listed(
          "Hall 2\r\n\r\nRack #;Type;HOST NAME;row;Position\r\nB07;Server;GPU1;B;U12\r\n;;;;\r\n"
          "Rack #;Type;HOST NAME;row;Position\r\nB07;Server;gpu2 ;B;12\r\nRack 9;Switch;\"leaf 1\";n/a;\r\n"
          "B07;Server;gpu2;B;12\r\nB07;Blank;-;B;13\r\n"),
      expected);
}

TEST(Places, NumbersAndGuidsHaveOneSpelling) {
  EXPECT_EQ(listed("GUID,Row,Rack,U\n0002C90300000A10,#N/A,7,12.0\n"), "0x0002c90300000a10: rack 7, U12\n");
  EXPECT_EQ(places::key_of("ib:0x0002c90300000a10"), "0x0002c90300000a10");
}

TEST(Places, RowsAddUpAndMayNameSeveralOrUseAnotherColumn) {
  EXPECT_EQ(listed("Name,Rack,U,Hostname\n\"a1,b1\",7,,\nleaf1,8,,\nx,9,,c1\nleaf1,,40,\n"),
            "a1: rack 7\nb1: rack 7\nc1: rack 9\nleaf1: rack 8, U40\n");
}

TEST(Places, AWorkbookHasSheetsMergedCellsAndNumbers) {
  EXPECT_EQ(listed(fixture("places.xlsx")),
            "gpu1: row B, rack B07, U12\ngpu2: row B, rack B07, U20\ngpu3: row B, rack B08, U12\n"
            "gpu4: row B, rack B08, U12\nleaf1: rack 7\n");
}

TEST(Places, WhatIsAmbiguousOrDamagedIsRefusedWithItsCause) {
  EXPECT_EQ(listed("Name,Rack\ngpu1,A\nGPU1,B\n"), "line 3: 'GPU1' is in rack B here, and in rack A before");
  EXPECT_THAT(listed("Name,Colour\ngpu1,red\n"), HasSubstr("has no row of headings"));
  EXPECT_EQ(listed("Name,Rack\ngpu1,\n"), "gives no name a place");
  EXPECT_EQ(listed("Name,Rack\ngpu1,A\n\"gpu2,B\n"), "line 3: a quote is never closed");
  EXPECT_THAT(listed(fixture("places.xlsx").substr(0, 2000)), HasSubstr("damaged"));
}

TEST(Places, SeveralAreNamedByWhatHoldsThemAll) {
  const auto at = [](const char* row, const char* rack, const char* unit = "") {
    return Place{{"", row, rack, unit}};
  };
  EXPECT_EQ(shared_place({at("B", "7", "1"), at("B", "7", "9")}), "row B, rack 7");
  EXPECT_EQ(shared_place({at("b", "b7"), at("B", "B7")}), "row B, rack B7");
  EXPECT_EQ(shared_place({at("B", "7"), at("B", "8")}), "row B, racks 7 and 8");
  EXPECT_EQ(shared_place({at("B", "7"), at("B", "8"), at("B", "9")}), "row B");
  EXPECT_EQ(shared_place({at("", "Rack 7"), at("", "Rack 8")}), "Rack 7 and Rack 8");
  EXPECT_EQ(shared_place({at("B", "7"), at("C", "7")}), "");
  EXPECT_EQ(shared_place({at("B", "7"), at("C", "8")}), "");
  EXPECT_EQ(shared_place({at("B", "7"), Place{}}), "");
}

}  // namespace
}  // namespace fabscope::test
