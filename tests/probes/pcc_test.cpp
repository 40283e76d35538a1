#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "probes/formats/pcc/figures.h"
#include "probes/formats/snapshot/json.h"
#include "support/lab.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;

// Typed out from the layout. Its columns, with the offset of each:
//  0 reserved        8 QP, TTL  12 type, subtype, plane and port, flags  16 tag  20 serial  24 time  28 to 43
//  by type
const Strings kRecords{
    // A transmit of 0x1000 units and 0x20 packets, by QP 0x123456 with tag 7, on port 1 and plane 2, 0x100 ns
    // before the wrap.
    "0000000000000000 563412 40 03 00 21 01 07000000 01000000 00ffffff 00000000 0010 2000 00000000 00000000",
    // Its round trip: sent at that time, and answered 0x2610 ns after the wrap, so 10,000 ns
    // later.
    "0000000000000000 563412 40 06 00 21 00 07000000 02000000 10260000 05ffffff 10000000 20000000 30000000",
    // Three CNPs in one, then an ACK of five, then a NACK with a count of 0.
    "0000000000000000 563412 40 02 00 21 00 07000000 03000000 00000001 00000000 03000000 0300 ffff 00000000",
    "0000000000000000 563412 40 04 00 21 00 07000000 04000000 00000080 00000000 04000000 0500 0000 00000000",
    "0000000000000000 563412 40 05 02 21 00 07000000 05000000 000000f0 00000000 05000000 0000 0000 00000000",
    // A type of the future, whose time must not count.
    "0000000000000000 563412 40 2a 00 21 00 07000000 06000000 00000040 ffffffff ffffffff ffffffff ffffffff",
    // Another flow, on port 0 and plane 0, after a second wrap: 2 units and 1 packet. It is 5 s after the
    // first.
    "0000000000000000 010000 40 03 00 00 00 08000000 07000000 00f1052a 00000000 0200 0100 00000000 00000000",
};

class Pcc : public testing::Test {
 protected:
  Pcc() {
    std::string bytes;
    for (std::string record : kRecords) {
      std::erase(record, ' ');
      for (std::size_t i = 0; i < record.size(); i += 2)
        bytes += static_cast<char>(std::stoi(record.substr(i, 2), nullptr, 16));
    }
    shell.write("events", bytes);
  }

  std::string figures(const std::string& filter) const {
    return shell.out(
        fmt::format("fabscope congestion --from events --device gpu1a --format json | jq -c '{}'", filter));
  }
  std::string refusal_of(const std::string& make) const {
    const Ran ran = shell.run(make + " >bad; fabscope congestion --from bad --device gpu1a");
    return fmt::format("{} {}{}", ran.status, ran.out, ran.err);
  }

  Shell shell;
};

TEST_F(Pcc, SumsUpByFlowPortAndPlaneAcrossTwoWraps) {
  ASSERT_EQ(shell.read("events").size(), 7 * 44U);
  EXPECT_EQ(figures("[.records, .duration_s, .types.tx, .types.unknown, .unknown_types]"),
            R"([7,5,2,1,{"42":1}])");
  EXPECT_EQ(
      figures(
          ".flows[0] | [.qp, .flow_tag, .bytes, .packets, .cnps, .acks, .nacks, .cnps_per_s, .rtt_us.p99]"),
      "[1193046,7,131072,32,3,5,1,0.6,10]");
  EXPECT_EQ(figures("[.planes[] | [.port, .plane, .bytes]]"), "[[0,0,64],[1,2,131072]]");
  EXPECT_EQ(figures("[.ports[].rtt_us.samples]"), "[null,1]");
  EXPECT_EQ(figures(".nacks_by_cause | with_entries(select(.value > 0))"), R"({"out_of_sequence":1})");
  EXPECT_EQ(figures(".first_records[1] | [.ttl, .serial, .rtt_ns, .send_plane]"), "[64,2,10000,1]");
  EXPECT_EQ(shell.out("gzip <events | fabscope congestion --from - --device gpu1a --format json | jq .bytes"),
            "131136");
}

TEST_F(Pcc, RefusesACutOrAWrongFileWithTheOffset) {
  EXPECT_THAT(refusal_of("head -c 100 events"),
              HasSubstr("3 fabscope: bad: is cut: the record at offset 88 has 12 of its 44 bytes"));
  EXPECT_THAT(refusal_of("(cat events; seq 1000 | head -c 88)"), HasSubstr("has text at offset 308"));
  EXPECT_THAT(refusal_of("seq 9000 | gzip | tail -c 4400"),
              HasSubstr("is no file of PCC event records from offset"));
  EXPECT_THAT(refusal_of("head -c 440 /dev/zero"), HasSubstr("has no transmit"));
  EXPECT_THAT(refusal_of("(printf HEAD; for _ in {1..99}; do cat events; done) | head -c 22000"),
              HasSubstr("from offset"));
  EXPECT_THAT(refusal_of("gzip <events | head -c 60"), HasSubstr("cut or damaged, at offset"));
  EXPECT_THAT(refusal_of("true"), HasSubstr("is empty"));
}

TEST_F(Pcc, TakesPaddingAndAFewUnknownRecordsAtTheEnd) {
  shell.run(
      "(for _ in {1..147}; do cat events; done; for _ in {1..30}; do head -c 264 events | tail -c 44; done; "
      "head -c 88000 /dev/zero) >more; mv more events");
  EXPECT_EQ(figures("[.types.unknown, .types.null]"), "[177,2000]");
}

TEST_F(Pcc, AnnotatesTheAdaptersLinksAndChangesNoVerdict) {
  shell.write("lab.json", to_snapshot_json(Lab().snapshot()));
  shell.run("fabscope scan --from lab.json --db h.db");
  EXPECT_THAT(shell.out("fabscope congestion --from events --device gpu1a --db h.db"),
              HasSubstr("Noted on 1 link"));
  EXPECT_EQ(shell.out("fabscope status --db h.db --format json | jq -c '[.verdict, .notes, (.links[] | "
                      "select(.notes != []).a.name)]'"),
            R"(["ok",{"congested":1},"gpu1a"])");
  EXPECT_THAT(shell.out("fabscope events --kind annotated --db h.db"),
              HasSubstr("3 CNPs and 1 NACK, round trip 10 us"));
  EXPECT_THAT(shell.out("fabscope congestion --from events --device gpu9a --db h.db"),
              HasSubstr("nothing is called 'gpu9a'"));
}

TEST(PccSummary, KeepsTheWorstOfEndlessFlowsAndEverySum) {
  pcc::Summary summary;
  summary.add({.type = pcc::Type::cnp, .queue_pair = 9});
  for (std::uint32_t tag = 1; tag <= 40'000; ++tag)
    summary.add({.type = pcc::Type::tx, .flow_tag = tag, .bytes = 32});
  EXPECT_LE(summary.flows.size(), pcc::Summary::kMostFlows);
  EXPECT_EQ(summary.flows.size() + summary.flows_dropped, 40'001U);
  EXPECT_EQ(summary.flows.at({9, 0}).cnps, 1U);
  EXPECT_EQ(summary.all.bytes, 32U * 40'000);
}

TEST(PccSummary, PercentilesAreWithinTheirBuckets) {
  std::mt19937 random(1);
  std::vector<std::uint32_t> values(20'000);
  pcc::Histogram histogram;
  for (std::uint32_t& value : values) histogram.add(value = 1000 + (random() >> 12 >> random() % 8));
  std::sort(values.begin(), values.end());
  for (const int percent : {50, 90, 99})
    EXPECT_NEAR(histogram.percentile(percent / 100.0) / values[200 * percent - 1], 1, 0.016);
}

}  // namespace
}  // namespace fabscope::test
