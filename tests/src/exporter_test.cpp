#include "src/server/remote/exporter.h"

#include <gmock/gmock.h>

#include <atomic>
#include <semaphore>
#include <thread>

#include "src/clock.h"
#include "support/lab.h"
#include "web/server.h"

namespace fabscope::test {
namespace {

TEST(Exporter, SaysThatAStoreWhichTakesAllIsTooSlow) {
  std::counting_semaphore<> asked(0);
  std::counting_semaphore<> may_answer(0);
  const auto respond = [&](const web::Request&) {
    asked.release();
    may_answer.acquire();
    return web::Response{};
  };
  const web::Server store("127.0.0.1:0", {},
                          {[](const web::Request&) { return std::nullopt; }, respond, [] { return Time(); }});
  Exporter exporter({.write_url = store.url(), .timeout = 1h, .queue_bytes = 1});
  const std::jthread sender([&](const std::stop_token& stop) { exporter.run(stop); });

  const Snapshot snapshot = Lab(40).snapshot();
  exporter.add(snapshot, nullptr);
  asked.acquire();
  while (exporter.metrics().dropped == 0) exporter.add(snapshot, nullptr);
  may_answer.release();
  asked.acquire();
  EXPECT_THAT(exporter.trouble(), testing::HasSubstr("counters were dropped"));
  may_answer.release(100);
  while (!exporter.trouble().empty()) std::this_thread::sleep_for(5ms);
}

TEST(Exporter, SendsALateSnapshotInARequestOfItsOwn) {
  std::atomic<int> requests = 0;
  const auto respond = [&](const web::Request&) {
    ++requests;
    return web::Response{};
  };
  const web::Server store("127.0.0.1:0", {},
                          {[](const web::Request&) { return std::nullopt; }, respond, [] { return Time(); }});
  Exporter exporter({.write_url = store.url()});
  Lab lab;
  for (const char* host : {"gpu1", "gpu2", "gpu3", "gpu4"}) {
    lab.now = wall_clock() - (host == std::string("gpu3") ? 3h : 0h);
    exporter.add(lab.report_of(host), nullptr);
  }
  const std::jthread sender([&](const std::stop_token& stop) { exporter.run(stop); });
  while (requests < 1 || exporter.metrics().queued_bytes > 0) std::this_thread::sleep_for(5ms);
  EXPECT_EQ(requests, 3);
}

}  // namespace
}  // namespace fabscope::test
