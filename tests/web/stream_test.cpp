#include "web/stream.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <csignal>
#include <list>

#include "support/shell.h"
#include "web/server.h"

namespace fabscope::test {
namespace {

using namespace std::chrono_literals;

// What it gets, and then curl's exit status, go into the file.
std::string follow_stream(const char* file, const char* options = "") {
  return fmt::format(
      R"(curl -sN {} -H Accept:text/event-stream -w 'ended %{{exitcode}}' $URL/api/v1/stream >{})", options,
      file);
}

TEST(EventStream, HoldsNoThreadIsBoundedAndBeats) {
  const Shell shell;
  const auto respond = [](const web::Request& request) {
    return web::Response{.is_stream = request.target != "/"};
  };
  const web::Server server("127.0.0.1:0", {},
                           {[](const web::Request&) { return std::nullopt; }, respond, [] { return Time(); }},
                           {.streams = 6, .heartbeat = 50ms});
  const auto status = [&](const char* path) {
    return fmt::format("curl -sIo /dev/null -w %{{http_code}} {}{}", server.url(), path);
  };
  server.broadcast("data: old\n\n");
  server.broadcast("data: latest\n\n");
  std::list<Background> clients;
  for (int i = 0; i < 6; ++i) clients.emplace_back(shell, fmt::format("curl -sN {}/s >s{}", server.url(), i));
  EXPECT_EQ(shell.await("grep -lx : s? | wc -l", "6"), "6");
  EXPECT_EQ(shell.out("head -1 s0"), "data: latest");
  EXPECT_EQ(shell.out(status("/")), "200");
  EXPECT_EQ(shell.out(status("/s")), "503");
  server.broadcast("data: new\n\n");
  EXPECT_EQ(shell.await("cat s? | grep -c new", "6"), "6");
  clients.pop_back();
  EXPECT_EQ(shell.await(status("/s"), "200"), "200");
}

TEST(EventStream, TellsOfABurstInOneEvent) {
  web::Announcer announcer;
  std::stop_source stop;
  std::vector<std::string> sent;
  const auto send = [&](std::string event) {
    sent.push_back(std::move(event));
    if (sent.size() == 2) return void(stop.request_stop());
    for (int i = 0; i < 1000; ++i) announcer.note_change();
  };
  announcer.run([] { return query::Context{}; }, send, stop.get_token());
  EXPECT_EQ(sent.back(), "event: change\ndata: {\"revision\":1000}\n\n");
}

TEST(EventStream, TellsOfASnapshotOfItsSourcesSilenceAndEndsCleanly) {
  const Shell shell;
  Daemon server(shell, "fabscope serve --probe none");
  const Background client(shell, follow_stream("new"));
  const Background proxy(shell, follow_stream("old", "--http1.0"));
  ASSERT_EQ(shell.await("cat new old | grep -c ^data", "2"), "2");
  shell.run(
      R"sh(jq -n '{schema: 1, source: "s", time: (now | todate), interval_s: 1, devices: [{id: "d", kind: "adapter",
                   ports: [{fabric: "ethernet", port: "1", state: "up"}]}]}' | curl -s --data-binary @- $URL/api/v1/snapshots)sh");
  EXPECT_EQ(shell.await("grep -c '^event: change' new", "2"), "2");
  EXPECT_EQ(shell.out("curl -s $URL/api/v1/links | jq -r .items[].status"), "unknown");
  EXPECT_EQ(shell.out("curl -s $URL/api/v1/stream | jq .revision"), "2");
  EXPECT_EQ(server.stop(SIGTERM), 0);
  EXPECT_EQ(shell.await("grep -h ended new old", "ended 0\nended 0"), "ended 0\nended 0");
}

TEST(EventStream, NeedsTheTokenOfARead) {
  const Shell shell;
  shell.run(
      "echo the-token-for-reading >read; echo the-token-of-the-agents >agent; echo the-token-of-the-admin "
      ">admin");
  const Daemon server(
      shell,
      "fabscope serve --probe none --token-file admin --read-token-file read --agent-token-file agent");
  EXPECT_EQ(shell.out(R"sh(for token in wrong $(cat agent read); do curl -sIo /dev/null -w '%{http_code} ' \
                           -H Accept:text/event-stream -H "Authorization: Bearer $token" $URL/api/v1/stream; done)sh"),
            "401 403 200 ");
}

}  // namespace
}  // namespace fabscope::test
