#include "src/ledger.h"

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

TEST(Turnstile, DoesEachJobOnceAndThoseThatWaitedTogether) {
  Turnstile<int> turnstile;
  std::latch coming(kSenders);
  int groups = 0;
  send_at_once([&](int) {
    for (int round = 0; round < 50; ++round) {
      if (round == 0) coming.count_down();
      int times_done = 0;
      turnstile.pass(times_done, [&](const std::vector<int*>& jobs) {
        if (groups++ == 0) {
          coming.wait();
          std::this_thread::sleep_for(100ms);
        }
        for (int* job : jobs) ++*job;
      });
      EXPECT_EQ(times_done, 1);
    }
  });
  EXPECT_LT(groups, kSenders * 50);
}

TEST(SharedTransactions, TellEachSenderOfItsOwnSnapshotAlone) {
  constexpr int kRounds = 40;
  Ledger ledger({}, "");
  std::map<std::string, std::vector<Time>> observed;
  ledger.observe([&](const Snapshot& snapshot, const Snapshot*) {
    observed[snapshot.source].push_back(snapshot.time);
    std::this_thread::sleep_for(1ms);  // so that others queue
  });
  const Time start(std::chrono::days{20'000});
  send_at_once([&](int sender) {
    const std::string source = "s" + std::to_string(sender);
    const auto send = [&](Duration after) {
      const Device device{.id = source, .kind = Kind::gpu};
      return ledger.apply({{source, {.source = source, .time = start + after, .devices = {device}}}});
    };
    for (int round = 1; round <= kRounds; ++round) {
      EXPECT_EQ(send(round * 1s).snapshots, 1);
      EXPECT_EQ(send(1s).snapshots, 0) << "a repeat";
      EXPECT_TRUE(refusal([&] { send(round * 1s - 1ms); }).starts_with(source + ": this snapshot of"));
    }
  });

  const View stored = ledger.store().history().load().first;
  ASSERT_EQ(observed.size(), kSenders);
  for (const auto& [source, times] : observed) {
    EXPECT_EQ(times.size(), kRounds);
    EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
    EXPECT_EQ(stored.sources.find(source)->time, start + kRounds * 1s);
  }
}

TEST(Upkeep, ThatKeepsFailingIsAProblemUntilItSucceeds) {
  const Shell shell;
  Ledger ledger({}, shell.path("h.db"));
  ledger.apply({{"lab", Lab().snapshot()}});
  shell.run("sqlite3 h.db \"INSERT INTO traffic VALUES (NULL, 0, 0, 0, 1, 2, x'ffffffff')\"");
  const auto problems_after_tidying = [&] {
    EXPECT_NE(refusal([&] { ledger.tidy(); }).find("damaged"), std::string::npos);
    return ledger.context({}).problems;
  };
  EXPECT_TRUE(problems_after_tidying().empty());
  EXPECT_EQ(problems_after_tidying().at(0).code, query::ServerProblem::Code::upkeep);
  shell.run("sqlite3 h.db 'DELETE FROM traffic'");
  ledger.tidy();
  EXPECT_TRUE(ledger.context({}).problems.empty());
}

}  // namespace
}  // namespace fabscope::test
