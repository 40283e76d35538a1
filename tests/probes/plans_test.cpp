#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/error.h"
#include "probes/formats/files/rows.h"
#include "probes/formats/plans/plan.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// A line for each cable, or the cause of the refusal.
std::string cables(std::string_view bytes, const plans::Choice& choice = {}) {
  try {
    std::string text;
    for (const plans::Row& row : plans::read_plan(bytes, choice).rows) {
      text += fmt::format("{}{}: {}|{} {}|{}\n", row.sheet, row.line, row.ends[0].device, row.ends[0].port,
                          row.ends[1].device, row.ends[1].port);
    }
    return text;
  } catch (const Error& error) {
    return error.what();
  }
}

// One sheet, called S. A cell that begins with '=' is a number.
std::string workbook(const std::vector<Cells>& rows) {
  std::string data;
  for (const Cells& cells : rows) {
    data += "<row>";
    for (const std::string& cell : cells) {
      data += cell.starts_with('=') ? "<c><v>" + cell.substr(1) + "</v></c>"
                                    : "<c t='inlineStr'><is><t>" + cell + "</t></is></c>";
    }
    data += "</row>";
  }
  const Shell shell;
  shell.run("mkdir -p xl/_rels");
  shell.write("xl/workbook.xml", "<workbook><sheets><sheet name='S' r:id='1'/></sheets></workbook>");
  shell.write("xl/_rels/workbook.xml.rels",
              "<Relationships><Relationship Id='1' Target='s.xml'/></Relationships>");
  shell.write("xl/s.xml", "<worksheet><sheetData>" + data + "</sheetData></worksheet>");
  shell.run("python3 -m zipfile -c book xl");
  return shell.read("book");
}

TEST(DotPlan, ReadsTheSameHoweverItIsWritten) {
  for (const char* text : {
           "graph G {\n\"leaf-1\":\"swp1\" -- \"spine.lab\":\"Ethernet1/1\"\n}",
           "/* { \"x\" -- */ strict DiGraph \"a pod\" {\r\n\"leaf-1\":swp1 -> "
           "\"spine.lab\":\"Ethernet1/1\";;\r\n}",
           "graph{ # a:1 -- b:1\r  leaf-1:swp1--spine.lab:Ethernet1/1 // c:1 -- d:1\r}",
           "graph { \"leaf-1\" [function=\"leaf\" os=\"https://x/#]\", label=<<b>\"</b>>]; {rank=same; a b}\n"
           "subgraph cluster_a { label=\"\\\"A\" \"leaf-1\":swp1:n -- \"spine\" + \".lab\":\"Ethernet1/1\" "
           "[a=1 b=2] }}",
           "graph { node [shape=box]\n\"leaf-1\" -- \"spine.lab\" [tailport=swp1, headport=\"Ethernet1/1\"] "
           "}",
           "graph {\n\"leaf-1:swp1\" -- \"spine.lab:Ethernet1/1\" }\n# the end",
       })
    EXPECT_EQ(cables(text), "2: leaf-1|swp1 spine.lab|Ethernet1/1\n") << text;
}

TEST(DotPlan, KeepsParallelCablesChainsAndChannels) {
  EXPECT_EQ(cables("strict graph {\na:1 -- b:1\na:2 -- b:2\n -- c\né:\"et-0/0/1:2\" -- b:et-0/0/1:3 }"),
            "2: a|1 b|1\n3: a|2 b|2\n4: b|2 c|\n5: é|et-0/0/1:2 b|et-0/0/1:3\n");
}

TEST(DotPlan, WhatIsBrokenOrPastALimitIsRefusedWithItsCause) {
  std::string many = "graph { a:1";
  for (std::size_t i = 0; i <= plans::kMaxRows; ++i) many += "--a";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"graph {\na:1 -- b:1\n", "is cut short"},
           {"graph {\na:1 -- b:1\n\"a:2 -- b:2 }", "line 3: a quote is never closed"},
           {"graph {\n\"a\":\"1 -- b:2\n\"a\":2 -- b:3 }", "line 2: "},
           {"graph {\na [x=1\na:1 -- b:1 [y=2] }", "line 2: a '[' is never closed"},
           {"graph {\na:1 -- b:1\na:2 -- ; }", "is no valid DOT after the cable on line 2"},
           {"graph {\na:1 -- { b c } }", "line 2: a cable joins two ports"},
           {"graph { a:1 -- b:1 }\ngraph { c:1 -- d:1 }", "line 2: the graph has ended"},
           {"graph { a -- b }", "no edge names a port"},
           {"graph " + std::string(100000, '{'), "limit of 32 levels"},
           {many + "}", "limit of 500000 cables"},
       })
    EXPECT_THAT(cables(text), HasSubstr(cause));
  EXPECT_EQ(cables("graph { a:1 -- b:1 }", {"A,B,C,D"}), "is no table, and so has no columns");
}

TEST(WorkbookPlan, HasSheetsTitlesAndMergedCells) {
  const std::string uplinks =
      "Uplinks5: leaf1|swp49 spine1|Et1/1\nUplinks6: leaf1|swp50 spine2|Et1/1\n"
      "Uplinks8: leaf2|swp49 spine1|Et2/1\nUplinks9: leaf2|swp50 spine2|Et2/1\n";
  const std::string bytes = fixture("plan.xlsx");
  EXPECT_THAT(cables(bytes), testing::StartsWith(uplinks + "Hosts2: gpu1|enp1s0f0np0 leaf1|swp1s0\n"));
  const plans::Plan plan = plans::read_plan(bytes);
  EXPECT_EQ(plan.rows.size(), 8);
  EXPECT_EQ(plan.skipped, 1);
  EXPECT_THAT(plan.sheets_unread, testing::ElementsAre("Cover"));
  EXPECT_EQ(cables(bytes, {"", "uplinks"}), uplinks);
  EXPECT_EQ(cables(bytes, {"C,E,G,H", "Uplinks"}), uplinks);
  EXPECT_EQ(cables(bytes, {"Source Name,Source Port,Destination Name,H"}), uplinks);
  EXPECT_EQ(cables(bytes, {"", "Spines"}), "has no sheet 'Spines', but 'Cover', 'Uplinks', 'Hosts'");
  EXPECT_THAT(cables(bytes, {"", "Cover"}), HasSubstr("Found on sheet 'Cover': A 'Revision', B 'Author'."));
}

TEST(WorkbookPlan, NumbersAreAsShownAndADateIsRefused) {
  const Cells top{"Device\nA", "Port\nA", "Device\nB", "Port\nB"};
  EXPECT_EQ(cables(workbook({top, {"a", "=7.0", "b", "=1.1000000000000001"}, {"a", "=8", "#N/A", "#N/A"}})),
            "S2: a|7 b|1.1\n");
  EXPECT_THAT(cables(workbook({top, {"a", "=45659", "b", "=1"}})),
              HasSubstr("sheet 'S': line 2: the port of 'a' has become a date"));
  EXPECT_THAT(cables("\xd0\xcf\x11\xe0"), HasSubstr("save it as .xlsx"));
}

TEST(TablePlan, HeadingsMayTakeTwoRowsAndComeAgain) {
  for (const std::string top : {
           "Source,,Destination,\nPort,Name,Port,Name\n",
           "Source Port,Source Device,Peer Port,Peer Device\n,Name,,Name\n",
           "Project:,Pod\nPort A,Device A,Port B,Device B\n",
       })
    EXPECT_EQ(cables(top + "1,a,2,b\n" + top + "3,a,4,b\n"), "3: a|1 b|2\n6: a|3 b|4\n") << top;
  EXPECT_EQ(cables("A Device Type,A Port Type,A Device,A Rack,A Port,Z Device,Z Interface\nx,y,a,r,1,b,2\n"),
            "2: a|1 b|2\n");
}

constexpr const char* kGerman =
    "Halle 2\nNr;Von;;Nach;\n;Gerät;Buchse;Gerät;Buchse\n1;a;swp1;b;swp2\n2;a;swp3;;\n";

TEST(TablePlan, HeadingsThatAreNotUnderstoodAreListed) {
  EXPECT_THAT(
      cables(kGerman),
      AllOf(HasSubstr("Found A 'Nr', B 'Von Gerät', C 'Von Buchse', D 'Nach Gerät', E 'Nach Buchse'."),
            HasSubstr("--columns")));
}

TEST(TablePlan, ColumnsAreNamedByLetterNumberOrHeading) {
  for (const char* columns : {"B,C,D,E", "d, e, b, c", "2,3,4,5", "von gerät,Von Buchse,Nach Gerät,E"})
    EXPECT_EQ(cables(kGerman, {columns}), "4: a|swp1 b|swp2\n") << columns;
  EXPECT_EQ(cables("gpu1,leaf1,7\n", {"A,,B,C"}), "1: gpu1| leaf1|7\n");
  EXPECT_EQ(cables("Gerät 1,Buchse 1,Gerät 2,Buchse 2\na,1,b,2\n", {"A,B,C,D"}), "2: a|1 b|2\n");
}

TEST(TablePlan, WrongOrAmbiguousColumnsAreRefusedWithTheirCause) {
  for (const auto& [columns, cause] : {
           std::pair("B,C,D", "is not four columns"),
           {"B,,D,", "is not four columns"},
           {"B,C,B,E", "column B is named twice"},
           {"Gerät,C,D,E", "'Gerät' is the heading of B and D"},
           {"Von Gerät,Dose,D,E", "no column has the heading 'Dose'. Found A 'Nr'"},
           {"B,C,D,K", "no row has two devices and their ports in 'B,C,D,K'"},
       })
    EXPECT_THAT(cables(kGerman, {columns}), HasSubstr(cause));
}

}  // namespace
}  // namespace fabscope::test
