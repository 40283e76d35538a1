#include "src/remote/exporter.h"

#include <gmock/gmock.h>

#include <semaphore>
#include <thread>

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
  while (exporter.vitals().dropped == 0) exporter.add(snapshot, nullptr);
  may_answer.release();
  asked.acquire();
  EXPECT_THAT(exporter.trouble(), testing::HasSubstr("counters were dropped"));
  may_answer.release(100);
  while (!exporter.trouble().empty()) std::this_thread::sleep_for(5ms);
}

}  // namespace
}  // namespace fabscope::test
