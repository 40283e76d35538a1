#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "probes/formats/snapshot/json.h"
#include "support/lab.h"
#include "support/shell.h"

// verify, export slurm and export drain, as an operator types them.

namespace fabscope::test {
namespace {

constexpr const char* kKinds = "jq -cr '[.findings[].kind] | join(\" \")'";
constexpr const char* kHeadings = "#StartDevice,StartPort,EndDevice,EndPort,LinkType\n";

class Cabling : public testing::Test {
 protected:
  // Host gpuN has mlx5_R on port N of leaf R of its unit. Ports 41 to 44 of each leaf go to two spines.
  void build(int units, int hosts, int rails) {
    for (const char* name : {"spine1", "spine2", "leaf1", "leaf2"})
      lab.add(name, Kind::network_switch);  // bare
    for (int leaf = 0; leaf < units * rails; ++leaf) {
      lab.add(fmt::format("leaf{}", leaf), Kind::network_switch);
      for (int up = 0; up < 4; ++up)
        wire(fmt::format("leaf{}/{}", leaf, 41 + up),
             fmt::format("spine{}/{}", 1 + up / 2, 1 + leaf * 2 + up % 2));
    }
    for (int host = 0; host < units * hosts; ++host) {
      for (int rail = 0; rail < rails; ++rail) {
        plug(fmt::format("gpu{}", host + 1), fmt::format("mlx5_{}", rail),
             fmt::format("leaf{}/{}", host / hosts * rails + rail, host % hosts + 1));
      }
    }
  }

  void wire(const std::string& a, const std::string& b) {
    lab.cable(a, b);
    const auto cells = [](std::string end) { return end.replace(end.rfind('/'), 1, ",Port "); };
    rows.push_back(fmt::format("{},{},Data\n", cells(a), cells(b)));
  }

  void plug(const std::string& host, const std::string& adapter, const std::string& port) {
    lab.add(host + " " + adapter, Kind::adapter, host);
    wire(host + " " + adapter + "/1", port);
  }

  void swap(const std::string& a, const std::string& b) {
    std::swap(lab.far(a).remote, lab.far(b).remote);
    std::swap(lab.port(a).remote, lab.port(b).remote);
  }

  std::string plan(const std::string& holding = "") const {
    std::string text = kHeadings;
    for (const std::string& row : rows) text += row.find(holding) != std::string::npos ? row : "";
    return text;
  }

  void save(const std::string& file = "now.json") {
    lab.now += 1min;
    shell.write(file, to_snapshot_json(lab.snapshot()));
  }

  std::string ask(const std::string& command, const std::string& filter = "cat") {
    save();
    return shell.out(fmt::format("fabscope {} --from now.json | {}", command, filter));
  }

  std::string verify(const std::string& plan, const std::string& filter = kKinds) {
    shell.write("plan", plan);
    return ask("verify --plan plan --format json", filter);
  }

  std::string kinds() { return ask("verify --format json", kKinds); }
  std::string actions() { return ask("verify --format json", "jq -r '[.findings[].action] | unique[]'"); }
  std::string tree(const std::string& options = "") { return ask("export slurm " + options, "grep -v '^#'"); }

  Shell shell;
  Lab lab{0};
  Strings rows;
};

TEST_F(Cabling, SoundFabricPassesWithAndWithoutItsPlan) {
  build(2, 6, 4);
  EXPECT_EQ(verify(plan(), "jq -c '[.verdict, .plan.rows, .plan.matched, .findings]'"), R"(["ok",80,80,[]])");
  EXPECT_EQ(shell.run("fabscope verify --from now.json --plan plan").status, 0);
  EXPECT_EQ(shell.run("fabscope verify --from now.json").status, 0);
}

// Task 8 of an operator's week.
TEST_F(Cabling, NewPodShowsEachMistakeOnceWithItsMove) {
  build(2, 6, 4);
  const std::string planned = plan();
  swap("gpu2 mlx5_1/1", "gpu2 mlx5_2/1");
  lab.set_state("leaf5/3", PortState::down);
  lab.port("leaf6/41").state = lab.far("leaf6/41").state = PortState::down;
  plug("stray", "mlx5_0", "leaf0/20");
  EXPECT_EQ(verify(planned, "jq -r '.findings[] | .kind + \" \" + .ends[0].name + \"/\" + .ends[0].port'"),
            "wrong_peer leaf1/2\nwrong_peer leaf2/2\nmissing spine1/13\nmissing leaf5/3\nextra leaf0/20");
  EXPECT_EQ(verify(planned, "jq -r '[.findings[:2][].action] | unique[]'"),
            "swap the cables at gpu2 mlx5_1/1 and gpu2 mlx5_2/1");
  EXPECT_EQ(shell.run("fabscope verify --from now.json --plan plan").status, 1);
  EXPECT_EQ(kinds(), "wrong_rail wrong_rail few_uplinks");
  EXPECT_EQ(actions(),
            "fit or reseat 1 cable at port 41 to spine1\nswap the cables at gpu2 mlx5_1/1 and gpu2 mlx5_2/1");
}

TEST_F(Cabling, CableInTheWrongFreePortIsOneFinding) {
  build(1, 4, 2);
  const std::string planned = plan();
  std::erase_if(lab.device("leaf0").ports, [](const Port& port) { return port.port == "2"; });
  lab.device("gpu2 mlx5_0").ports.clear();
  lab.cable("gpu2 mlx5_0/1", "leaf0/9");
  EXPECT_EQ(verify(planned, "jq -r '.findings[] | .kind + \": \" + .action'"),
            "wrong_peer: move the cable at leaf0/9 to leaf0/2");
}

TEST_F(Cabling, SeededSwapsAreUndoneByTheirOwnMoves) {
  build(2, 6, 4);
  std::mt19937 random(8);
  Strings ports;
  for (int leaf = 0; leaf < 8; ++leaf) {
    for (const int port : {1, 2, 3, 4, 5, 6}) ports.push_back(fmt::format("leaf{}/{}", leaf, port));
  }
  std::shuffle(ports.begin(), ports.end(), random);
  for (std::size_t i = 0; i < 20; i += 2) swap(ports[i], ports[i + 1]);
  EXPECT_EQ(verify(plan(), "jq .summary.wrong_peer"), "20");
  std::istringstream moves(verify(
      plan(),
      R"(jq -r '[.findings[].action] | unique[] | sub("swap the cables at "; "") | split(" and ")[]')"));
  for (std::string a, b; std::getline(moves, a) && std::getline(moves, b);) swap(a, b);
  EXPECT_EQ(verify(plan(), "jq -r .verdict"), "ok");
}

TEST_F(Cabling, PartialPlanCallsOnlyItsOwnKindOfCableExtra) {
  build(2, 4, 2);
  for (const char* part : {"gpu", "spine", "leaf1,"}) EXPECT_EQ(verify(plan(part)), "") << part;
  const std::string hosts = plan("gpu");
  const std::string uplinks = plan("spine");
  plug("stray", "mlx5_0", "leaf0/20");
  wire("leaf1/30", "spine1/30");
  EXPECT_EQ(verify(hosts, "jq -r '.findings[].ends[1].name'"), "stray mlx5_0");
  EXPECT_EQ(verify(uplinks, "jq -r '.findings[].ends[1].name'"), "spine1");
}

TEST_F(Cabling, CableListedFromBothEndsIsOneFinding) {
  build(1, 4, 2);
  lab.set_state("leaf0/41", PortState::down);
  EXPECT_EQ(
      verify(plan() + "SPINE1,1,LEAF0,41\nspine1,2,leaf0,42\n", "jq -c '[.summary.missing, .plan.repeated]'"),
      "[1,2]");
}

TEST_F(Cabling, PlanThatUsesAPortTwiceIsTheOneToCorrect) {
  build(1, 4, 2);
  EXPECT_EQ(verify(plan("gpu1 ") + "gpu9,mlx5_0,leaf0,1\n", "jq -r '.findings[0].action'"),
            "correct the plan: line 2 uses leaf0/1 too");
}

TEST_F(Cabling, PlansComeAsPeopleSaveThem) {
  build(1, 4, 2);
  const char* titled =
      "Pod 7 cabling;;\r\n;;\r\nRack;Source Device;Source Port;Destination Device;Destination Port\r\n"
      "r1;LEAF1;P2;GPU2;HCA-2\r\n;;;;\r\nr1;leaf1;30;;\r\nTotal;1\r\n";
  const char* quoted =
      "\xef\xbb\xbf\"Device A\",\"Port A\",Note,\"Device B\",\"Port B\"\r"
      "leaf1,1/1/2,\"two\rlines\",gpu2 HCA-2,1";
  for (const char* text : {
           titled,
           quoted,
           "Host\tHCA\tSwitch\tSwitch port\ngpu2.example.org\tmlx5_1/1\tleaf1\t2.0\n",
           "device|port|device|port|type\n leaf1 | IB1/2 |gpu2|gpu2 mlx5_1|Data\npdu|1|gpu2|psu1|Power\n",
           "gpu2,gpu2 mlx5_1,leaf1,Port 2, Data\n",
           "Description,Name,System,Switch GUID,Switch,Port,Host,HCA\nx,y,z,,leaf1,2,gpu2,mlx5_1\n",
           "Host,HCA,Port,Switch,Port\ngpu2,mlx5_1,1,leaf1,2\n",
           "Switch,Host,Port No,HCA\nleaf1,gpu2,2,mlx5_1\nleaf1,spare,7,-\nleaf1,N/A,8,N/A\n",
           "From,Port,To,Port\nleaf1,2,gpu2,mlx5_1\n",
           "Leaf,Port,Node,HCA\nleaf1,2,gpu2,mlx5_1\n",
           "Source Device,Src Port,Destination Device,Dst Port\nleaf1,2,gpu2,mlx5_1\n",
           "Device 1,Port 1,Device 2,Port 2\nleaf1,2,gpu2,mlx5_1\n",
           "Host,Switch,Switch port\ngpu2,leaf1,2\n",
           "Pod 7\n\ngpu2,gpu2 mlx5_1,leaf1,Port 2,Data\n",
           "From,From port,To,To port\ngpu2,,leaf1\u00a0,Port\t2\n",
       })
    EXPECT_EQ(verify(text, "jq -c '.plan | [.rows, .matched]'"), "[1,1]") << text;
}

TEST_F(Cabling, SwitchesMayHaveADomainAndEthernetThatWasNotReadIsNotMissing) {
  build(1, 4, 2);
  lab.device("leaf1").name = "leaf1.example.org";
  EXPECT_EQ(verify("Switch,Port,Host,HCA,Type\nleaf1,2,gpu2,mlx5_1,IB\ntor1,2,gpu2,eth0,Ethernet\n",
                   "jq -c '[.plan.matched, .plan.not_compared, .summary.missing]'"),
            "[1,1,0]");
}

TEST_F(Cabling, DiffOfTwoFilesIgnoresTheirSourcesNames) {
  build(1, 4, 2);
  lab.header.source = "monday";
  save("before.json");
  lab.header.source = "tuesday";
  lab.power("gpu1", false);
  save();
  EXPECT_EQ(shell.out("fabscope diff before.json now.json --format json | jq '.went_bad | length'"), "2");
}

TEST_F(Cabling, DirectorBladesAreMatchedAndItsBackplaneIsNoExtra) {
  build(1, 4, 1);
  for (const char* chip : {"L02/U1", "L02/U2", "S01/U1"}) {
    lab.add(std::string(1, chip[0]) + chip[5], Kind::network_switch);
    lab.device(std::string(1, chip[0]) + chip[5]).name = fmt::format("MF0;core:MCS8500/{}", chip);
  }
  lab.cable("leaf0/31", "L1/7");
  lab.cable("leaf0/32", "L2/7");
  lab.cable("L1/21", "S1/1");
  const std::string first = plan() + "leaf0,31,CORE,Blade 02_Port 1/7\n";
  EXPECT_EQ(verify(first + "leaf0,32,CORE,Blade 2_Port 2/7\n", "jq -r .verdict"), "ok");
  EXPECT_EQ(verify(first + "leaf0,32,CORE,Blade 2_Port 2/8\n"), "wrong_peer");
  EXPECT_EQ(verify(first + "leaf0,32,CORE,slot B 7\n", "jq -c '[.findings, .plan.not_compared]'"), "[[],1]");
}

TEST_F(Cabling, WhatCannotBeToldIsNeitherMatchedNorWrong) {
  build(1, 4, 2);
  const std::string planned = plan();
  Device& adapter = lab.device("gpu1 mlx5_0");
  adapter.name = "MT4123 ConnectX6 Mellanox Technologies";
  adapter.host = "";
  const char* outcome = "jq -c '[.verdict, .findings, .plan.not_compared]'";
  EXPECT_EQ(verify(planned, outcome), R"(["warning",[],1])");
  lab.header.complete = false;
  EXPECT_EQ(verify(planned + "leaf9,1,gpu9,mlx5_0\n", outcome), R"(["warning",[],2])");
}

TEST_F(Cabling, EarlierSnapshotIsAPlanThatOutlivesRenamesAndReplacements) {
  build(1, 4, 2);
  save("before.json");
  lab.device("gpu1 mlx5_0").name = "renamed HCA-1";
  lab.device("gpu2 mlx5_0").id = lab.port("leaf0/2").remote->device = "ib:another card";
  const std::string command = "verify --plan before.json --format json";
  EXPECT_EQ(ask(command, kKinds), "");
  swap("leaf0/41", "leaf0/43");
  plug("new", "mlx5_0", "spine1/30");
  EXPECT_EQ(ask(command, kKinds), "wrong_peer wrong_peer extra");
}

TEST_F(Cabling, UnreadablePlanIsRefusedWithItsCause) {
  build(1, 4, 2);
  save();
  const std::string top = kHeadings;
  const Daemon server(shell, "fabscope serve --from now.json");
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "is empty"},
           {"dear diary\n", "no row has headings"},
           {top, "lists no cable"},
           {"PK\x03\x04sheet", "damaged"},
           {std::string("\x7f\0\1", 3), "binary data"},
           {"{\"devices\": 3}", "devices"},
           {top + "leaf0,1,gpu1,mlx5_0\nleaf0,2", "line 3: is cut short"},
           {top + "leaf0,1,,mlx5_0\n", "line 2: port 'mlx5_0' has no device"},
           {top + "leaf0,1,\"gpu1,mlx5_0\nleaf0,2,gpu2,mlx5_0\n", "line 2: a quote is never closed"},
       }) {
    shell.write("plan", text);
    const Ran ran = shell.run("fabscope verify --from now.json --plan plan");
    EXPECT_EQ(ran.status, 3) << text;
    EXPECT_NE(ran.err.find(cause), std::string::npos) << ran.err;
    EXPECT_EQ(shell.out("curl -so /dev/null -w '%{http_code}' --data-binary @plan $URL/api/v1/verify"),
              "400");
  }
  shell.write("plan", plan());
  shell.await("curl -s $URL/api/v1/verify | jq -r .verdict", "ok");
  EXPECT_EQ(shell.out("gzip <plan | curl -s --data-binary @- $URL/api/v1/verify | jq .plan.matched"), "16");
  EXPECT_EQ(shell.out("fabscope verify --server $URL --plan plan --format json | jq .plan.matched"), "16");
}

TEST_F(Cabling, RailHasTwoSpellingsAndOtherNumberingsAreNotWrong) {
  build(1, 8, 4);
  for (int rail = 0; rail < 4; ++rail) {
    lab.device(fmt::format("gpu1 mlx5_{}", rail)).name = fmt::format("gpu1 HCA-{}", rail + 1);
    lab.device(fmt::format("gpu2 mlx5_{}", rail)).name = fmt::format("gpu2 mlx5_{}", 5 - rail);
  }
  // A card of gpu3 has dropped off the bus, and a manager has two adapters on any two leaves.
  lab.set_state("gpu3 mlx5_1/1", PortState::down);
  lab.device("gpu3 mlx5_2").name = "gpu3 mlx5_1";
  lab.device("gpu3 mlx5_3").name = "gpu3 mlx5_2";
  plug("ufm", "mlx5_0", "leaf2/20");
  plug("ufm", "mlx5_1", "leaf3/20");
  EXPECT_EQ(kinds(), "");
  swap("gpu1 mlx5_0/1", "gpu1 mlx5_3/1");
  EXPECT_EQ(kinds(), "wrong_rail wrong_rail");
}

TEST_F(Cabling, WrongRailIsSentToTheLeafOfItsOwnUnit) {
  build(2, 6, 4);
  std::erase_if(lab.device("leaf5").ports, [](const Port& port) { return port.port == "1"; });
  lab.device("gpu7 mlx5_1").ports.clear();
  lab.cable("gpu7 mlx5_1/1", "leaf4/20");
  EXPECT_EQ(actions(), "move the cable at leaf4/20 to leaf5");
}

TEST_F(Cabling, FabricsCabledToAnyFreePortHaveNoRails) {
  std::mt19937 random(30);
  for (const int rails : {2, 4, 8}) {
    lab = Lab(0);
    build(3, 8, rails);
    Strings ports;
    for (int i = 0; i < 3 * 8 * rails; ++i) ports.push_back(fmt::format("leaf{}/{}", i / 8, 1 + i % 8));
    for (std::size_t i = 1; i < ports.size(); ++i) {
      if (const std::size_t other = random() % (i + 1); other != i) swap(ports[i], ports[other]);
    }
    EXPECT_EQ(kinds(), "") << rails;
  }
}

TEST_F(Cabling, SmallServiceLeafIsNotShortButAFullOneIs) {
  build(1, 6, 4);
  lab.add("service", Kind::network_switch);
  plug("login", "mlx5_0", "service/1");
  wire("service/41", "spine1/30");
  plug("ufm", "mlx5_0", "spine2/30");
  EXPECT_EQ(kinds(), "");
  for (const char* port : {"leaf2/41", "leaf2/42", "leaf2/43"}) lab.set_state(port, PortState::down);
  EXPECT_EQ(actions(), "fit or reseat 3 cables at ports 41, 42, 43 to spine1, spine2");
}

constexpr const char* kTwoUnits =
    "SwitchName=group1 Nodes=gpu[1-3]\nSwitchName=group2 Nodes=gpu[4-6]\nSwitchName=top Switches=group[1-2]";

// Field case 30.
TEST_F(Cabling, StorageSwitchMergesNoLeaves) {
  build(2, 3, 1);
  lab.add("a-switch", Kind::network_switch);
  for (int host = 1; host <= 6; ++host)
    plug(fmt::format("gpu{}", host), "mlx5_9", fmt::format("a-switch/{}", host));
  EXPECT_EQ(tree(), kTwoUnits);
  plug("oss1", "mlx5_0", "a-switch/10");
  EXPECT_EQ(tree(), kTwoUnits);
  EXPECT_EQ(tree("--compute a-switch"),
            "SwitchName=group1 Nodes=gpu[1-6],oss1\nSwitchName=top Switches=group1");
  wire("a-switch/41", "spine1/30");
  EXPECT_EQ(tree("--hosts 'gpu[1-6]'"), kTwoUnits);
}

TEST_F(Cabling, MisplacedCableMergesNoUnitsAndAggregationNodeIsNoHost) {
  build(2, 3, 4);
  swap("gpu1 mlx5_0/1", "gpu4 mlx5_0/1");
  lab.add("sharp", Kind::aggregation_node, "sharp");
  lab.cable("sharp/1", "leaf0/65");
  EXPECT_EQ(tree(), kTwoUnits);
  EXPECT_EQ(tree("--format block"),
            "BlockName=group1 Nodes=gpu[1-3]\nBlockName=group2 Nodes=gpu[4-6]\nBlockSizes=3,6");
  EXPECT_EQ(tree("--format yaml --hosts gpu1,gpu2"), R"(- topology: tree
  cluster_default: true
  tree:
    switches:
      - switch: group1
        nodes: "gpu[1-2]"
      - switch: top
        children: "group1"
- topology: block
  cluster_default: false
  block:
    block_sizes: [2]
    blocks:
      - block: group1
        nodes: "gpu[1-2]")");
}

// Task 11 of an operator's week.
TEST_F(Cabling, OutageChangesNoTopologyAndANewHostIsOneLine) {
  build(2, 3, 2);
  const auto record = [&] {
    save();
    shell.run("fabscope scan --db h.db --from now.json");
  };
  record();
  shell.run("fabscope export slurm --db h.db >topology.conf");
  for (const char* name : {"leaf0", "gpu4", "spine1", "spine2"}) {
    lab.power(name, false);
    record();
    EXPECT_EQ(shell.run("fabscope export slurm --db h.db | cmp - topology.conf").status, 0) << name;
  }
  EXPECT_EQ(shell.run("fabscope export slurm --db h.db --diff topology.conf").status, 0);
  plug("gpu7", "mlx5_0", "leaf2/9");
  record();
  const Ran ran = shell.run("fabscope export slurm --db h.db --diff topology.conf");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.out, "CHANGE  FROM  TO      HOSTS\nadded         group2  gpu7");
}

TEST_F(Cabling, DifferenceIsOfHostsAndNotOfSwitchNames) {
  build(2, 3, 2);
  shell.write("old",
              "# by hand\nswitchname=b NODES=gpu[3-6],\\\ngone\nSwitchName=a Nodes=gpu[1-2] LinkSpeed=9\n"
              "SwitchName=core Switches=a,b\n");
  EXPECT_EQ(
      ask("export slurm --diff old --format json", "jq -c '.changes[] | [.kind, .hosts[], .from, .to]'"),
      "[\"removed\",\"gone\",\"b\",null]\n[\"moved\",\"gpu3\",\"b\",\"group1\"]");
  shell.write("old", "- topology: ib\n");
  for (const char* options : {"--diff old", "--hosts gpu77", "--compute leef0"})
    EXPECT_EQ(shell.run(fmt::format("fabscope export slurm --from now.json {}", options)).status, 3)
        << options;
}

TEST_F(Cabling, DrainNamesTheHostsThatAreHurtAndNoOthers) {
  build(2, 3, 2);
  save("before.json");
  lab.power("leaf0", false);
  lab.set_state("leaf3/41", PortState::down);
  lab.set_rate("gpu5 mlx5_1/1", {1, 50});
  const std::string command = "export drain --from before.json";
  EXPECT_EQ(ask(command + " --format hosts"), "gpu[1-3,5]");
  EXPECT_EQ(ask(command + " --format hosts --status failed --hosts 'gpu[2-6]'"), "gpu[2-3]");
  EXPECT_EQ(ask(command, "grep -c 'failed .*gpu.1-3. .*leaf0'"), "1");
  EXPECT_EQ(shell.out("fabscope export drain --from before.json --format scontrol"), "");
}

TEST_F(Cabling, SlurmLoadsTheTreeAndDrainsAndOddNamesStayText) {
  build(2, 3, 2);
  const Strings odd{"=cmd()", "<b>x", "a b\nSwitchName=x", "ALL", "n[1-9]", "h1-gpu", "h2-gpu"};
  for (std::size_t i = 0; i < odd.size(); ++i) {
    const std::string name = fmt::format("odd{}", i);
    lab.add(name, Kind::adapter, odd[i]);
    lab.device(name).name = odd[i] + " \" State=DOWN $(id) \\";
    lab.cable(name + "/1", fmt::format("leaf0/{}", 20 + i));
    if (i < 6) lab.set_rate(name + "/1", {1, 50});
  }
  ask("export slurm", "cat >topology.conf");
  ask("export drain --format scontrol", "cat >drain");
  shell.write("nodes", "gpu1 gpu2 gpu3 gpu4 gpu5 gpu6 h1-gpu h2-gpu");
  const Ran ran = shell.run(R"(with-slurm topology.conf nodes '
      ss -Hltnp | grep "pid=$SLURMCTLD_PID," | grep -o "[0-9.]*:" | head -1
      scontrol show topology | cut -d" " -f1,4-
      scontrol <drain >/dev/null; sinfo -hN -t drain -o "%N %E" | cut -c1-16')");
  EXPECT_EQ(ran.out,
            "127.0.0.1:\n"
            "SwitchName=group1 Nodes=gpu[1-3],h1-gpu,h2-gpu\n"
            "SwitchName=group2 Nodes=gpu[4-6]\n"
            "SwitchName=top Nodes=gpu[1-6],h1-gpu,h2-gpu Switches=group[1-2]\n"
            "h1-gpu fabscope:")
      << ran.err;
  EXPECT_EQ(shell.out("grep -c . drain; grep -c '[$\\]' drain"), "1\n0");
  EXPECT_EQ(ask("export slurm --format json", "jq '.left_out.hosts | length'"), "5");
  EXPECT_EQ(ask("export drain --format csv", "grep -c \"^'=cmd\""), "1");
  shell.write("plan", plan());
  EXPECT_EQ(ask("verify --plan plan --format csv", R"(grep -cE ',"?=')"), "0");
  EXPECT_EQ(ask("verify --plan plan --format csv", "grep -c \"'=cmd\""), "1");
}

// Dumps and plans of real clusters, from beside the checkout.
class RealCabling : public testing::Test {
 protected:
  void SetUp() override {
    const std::string folder = TESTS_FOLDER "/../../shared/captures";
    if (!std::filesystem::exists(folder + "/manifest.tsv")) GTEST_SKIP() << "no captures at " << folder;
    std::filesystem::create_directory_symlink(folder + "/ibnetdiscover", shell.path("dumps"));
    std::filesystem::create_directory_symlink(folder + "/cabling-plan", shell.path("plans"));
  }

  std::string verify(const std::string& options, const std::string& filter) const {
    return shell.out(
        fmt::format("fabscope verify --format json --from dumps/{} | jq -c '{}'", options, filter));
  }

  Shell shell;
};

TEST_F(RealCabling, OnlyOneHostOfOnePodHasWrongRails) {
  const std::string wrong = R"([.findings[] | select(.kind == "wrong_rail").ends[0].name])";
  EXPECT_EQ(verify("topograph*", wrong), R"(["b08-p1-dgx-08-c01 HCA-5","b08-p1-dgx-08-c01 HCA-6"])");
  for (const char* dump :
       {"selene-c*", "selene-s*", "selene-*", "director*", "sequoia*15*", "sequoia*31*", "ufm*"})
    EXPECT_EQ(verify(dump, wrong), "[]") << dump;
}

TEST_F(RealCabling, ShortLeavesAreThoseOfTheManifest) {
  for (const auto& [dump, leaves] : {std::pair("selene-c*", "13"),
                                     {"director*", "5"},
                                     {"topograph*", "12"},
                                     {"sx6036*", "1"},
                                     {"psmn*", "0"}})
    EXPECT_EQ(verify(dump, ".summary.few_uplinks"), leaves) << dump;
}

TEST_F(RealCabling, Sat11PlansAreComparedWhole) {
  EXPECT_EQ(verify("director* --plan plans/sat11-switch-to-host.ndt",
                   "[.summary.missing, .summary.wrong_peer, .plan.matched]"),
            "[2,2,2219]");
  EXPECT_EQ(verify("director* --plan plans/sat11-switch-to-switch.ndt", "[.verdict, .plan.matched]"),
            R"(["ok",6390])");
  EXPECT_EQ(verify("director* --plan plans/dsm07*", "[.plan.rows, .notes[0].code]"),
            R"([400,"other_fabric"])");
}

TEST_F(RealCabling, SlurmLoadsEachTreeAndSeleneLeavesOutItsStorage) {
  for (const char* dump : {"topograph*", "director*", "sequoia*15*", "selene-*"}) {
    const Ran ran = shell.run(fmt::format(R"(
        fabscope export slurm --from dumps/{0} >topology.conf
        fabscope export slurm --from dumps/{0} --format json | jq -r '.switches[].hosts[]?' | sort >nodes
        with-slurm topology.conf nodes 'scontrol show hostnames $(scontrol show topology top |
          grep -oP "^SwitchName=top .*Nodes=\K\S+") | sort | cmp - nodes')",
                                          dump));
    EXPECT_EQ(ran.status, 0) << dump << ran.out << ran.err;
  }
  EXPECT_EQ(shell.run("fabscope export slurm --from dumps/selene-c* | cmp - topology.conf").status, 0);
  EXPECT_EQ(shell.out("grep -c luna topology.conf"), "25");
}

}  // namespace
}  // namespace fabscope::test
