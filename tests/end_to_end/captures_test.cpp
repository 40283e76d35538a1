#include <fmt/core.h>
#include <gtest/gtest.h>

#include <sstream>

#include "support/shell.h"

// Dumps of real clusters. They belong to others, so they are read from beside the checkout.

namespace fabscope::test {
namespace {

class Captures : public testing::Test {
 protected:
  void SetUp() override {
    const std::string folder = TESTS_FOLDER "/../../shared/captures";
    if (!std::filesystem::exists(folder + "/manifest.tsv")) GTEST_SKIP() << "no captures at " << folder;
    std::filesystem::create_directory_symlink(folder, shell.path("captures"));
  }

  std::string scan(const std::string& files, const std::string& filter) const {
    return shell.out(
        fmt::format("cd captures; fabscope scan --format json --from {} | jq -cr '{}'", files, filter));
  }

  Shell shell;
};

TEST_F(Captures, GiveTheCountsOfTheManifest) {
  std::istringstream rows(shell.out(
      R"sh(cut -f1,7 captures/manifest.tsv | grep -E '^ibnetdiscover/|^ibdiagnet/\S*db_csv' |
           sed -E 's/\t.*switches=([0-9]+) CA(s| ports)=([0-9]+).* (links|LINKS)=([0-9]+).*/ \1 \3 \5/')sh"));
  int files = 0;
  std::string file;
  for (int switches = 0, adapters = 0, links = 0; rows >> file >> switches >> adapters >> links; ++files) {
    // The manifest leaves out an adapter that a dump names and never describes, unless the format is -p.
    const std::string filter = fmt::format(
        R"([.coverage.items[].failures[] | select(.code == "undescribed" and {}).device] as $stubs |
           [.devices[] | select(.id | IN($stubs[]) | not).kind] as $kinds |
           [($kinds | map(select(. == "switch")), map(select(. != "switch")) | length), .summary.links])",
        !file.starts_with("ibnetdiscover/ports-"));
    EXPECT_EQ(scan(file, filter), fmt::format("[{},{},{}]", switches, adapters, links)) << file;
  }
  EXPECT_EQ(std::to_string(files),
            shell.out("ls captures/ibnetdiscover/* captures/ibdiagnet/*.db_csv | wc -l"));
}

TEST_F(Captures, OfSoundFabricsRaiseNoAlarm) {
  std::istringstream files(shell.out(
      "cd captures; ls ibnetdiscover/{selene,director,topograph,psmn,sx6036,sequoia}* ibdiagnet/*.db_csv"));
  int count = 0;
  for (std::string file; files >> file; ++count)
    EXPECT_EQ(scan(file, ".summary | .links - .healthy"), "0") << file;
  EXPECT_EQ(count, 10);
}

TEST_F(Captures, OfAvakasShowNode008AloneDegraded) {
  EXPECT_EQ(
      scan("ibnetdiscover/ports-avakas*", R"([.links[] | select(.status != "healthy") | .status, .b.name])"),
      R"(["degraded","node008 HCA-1"])");
}

TEST_F(Captures, OfSequoiaSixteenDaysApartShowRenamesAndNoFault) {
  shell.run("fabscope scan --db h.db --from captures/ibdiagnet/*.db_csv");
  EXPECT_EQ(shell.out("fabscope status --db h.db --format json | jq .summary.healthy"), "271");
  EXPECT_EQ(shell.out("fabscope events --db h.db --kind renamed --format json | jq '.items | length'"),
            "256");
  for (const char* dumps : {"ibdiagnet/*.db_csv", "ibnetdiscover/sequoia*"}) {
    EXPECT_EQ(shell.out(fmt::format("fabscope diff --format json --from captures/{} | jq -c "
                                    "'[.summary.renamed, (.changes | length)]'",
                                    dumps)),
              "[256,256]");
  }
}

TEST_F(Captures, OfTwoSubnetsInOneCommandDoNotReplaceEachOther) {
  EXPECT_EQ(scan("ibnetdiscover/selene-*", ".summary.healthy"), std::to_string(12852 + 3286));
}

}  // namespace
}  // namespace fabscope::test
