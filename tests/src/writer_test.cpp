#include "src/server/writer.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <latch>
#include <map>
#include <thread>

#include "support/lab.h"
#include "support/refusal.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

using namespace std::chrono_literals;

constexpr int kSenders = 8;

template <class Send>
void send_at_once(Send send) {
  std::vector<std::jthread> senders;
  senders.reserve(kSenders);
  for (int sender = 0; sender < kSenders; ++sender) senders.emplace_back(send, sender);
}

TEST(WriteQueue, DoesEachJobOnceAndThoseThatWaitedTogether) {
  std::latch coming(kSenders);
  int groups = 0;
  WriteQueue<int> queue([&](const std::vector<int*>& jobs) {
    if (groups++ == 0) {
      coming.wait();
      std::this_thread::sleep_for(100ms);
    }
    for (int* job : jobs) ++*job;
  });
  send_at_once([&](int) {
    for (int round = 0; round < 50; ++round) {
      if (round == 0) coming.count_down();
      int times_done = 0;
      queue.pass({&times_done, 1});
      EXPECT_EQ(times_done, 1);
    }
  });
  EXPECT_LT(groups, kSenders * 50);
}

TEST(SharedTransactions, TellEachSenderOfItsOwnSnapshotAlone) {
  constexpr int kRounds = 40;
  Writer writer({}, "");
  std::map<std::string, std::vector<Time>> observed;
  writer.observe([&](const Snapshot& snapshot, const Snapshot*) {
    observed[snapshot.source].push_back(snapshot.time);
    std::this_thread::sleep_for(1ms);  // so that others queue
  });
  const Time start(std::chrono::days{20'000});
  send_at_once([&](int sender) {
    const std::string source = "s" + std::to_string(sender);
    const auto send = [&](Duration after) {
      const Device device{.id = source, .kind = Kind::gpu};
      return writer.apply({{source, {.source = source, .time = start + after, .devices = {device}}}});
    };
    for (int round = 1; round <= kRounds; ++round) {
      EXPECT_EQ(send(round * 1s).snapshots, 1);
      EXPECT_EQ(send(1s).snapshots, 0) << "a repeat";
      EXPECT_TRUE(refusal([&] { send(round * 1s - 1ms); }).starts_with(source + ": this snapshot of"));
    }
  });

  const View stored = writer.store().history().load().first;
  ASSERT_EQ(observed.size(), kSenders);
  for (const auto& [source, times] : observed) {
    EXPECT_EQ(times.size(), kRounds);
    EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
    EXPECT_EQ(stored.sources.find(source)->time, start + kRounds * 1s);
  }
}

TEST(Upkeep, ThatKeepsFailingIsAProblemUntilItSucceeds) {
  const Shell shell;
  Writer writer({}, shell.path("h.db"));
  writer.apply({{"lab", Lab().snapshot()}});
  shell.run("sqlite3 h.db \"INSERT INTO traffic VALUES (NULL, 0, 0, 0, 1, 2, x'ffffffff')\"");
  const auto problems_after_tidying = [&] {
    EXPECT_NE(refusal([&] { writer.tidy(); }).find("damaged"), std::string::npos);
    return writer.context({}).problems;
  };
  EXPECT_TRUE(problems_after_tidying().empty());
  EXPECT_EQ(problems_after_tidying().at(0).code, api::ProblemCode::upkeep);
  shell.run("sqlite3 h.db 'DELETE FROM traffic'");
  writer.tidy();
  EXPECT_TRUE(writer.context({}).problems.empty());
}

}  // namespace
}  // namespace fabscope::test
