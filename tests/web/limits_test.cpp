#include <arpa/inet.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <list>
#include <thread>

#include "web/server.h"

namespace fabscope::test {
namespace {

using namespace std::chrono_literals;

class Caller {
 public:
  Caller(const web::Server& server, const std::string& first) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const std::string url = server.url();
    const sockaddr_in address{
        AF_INET, htons(std::stoi(url.substr(url.rfind(':') + 1))), {htonl(INADDR_LOOPBACK)}};
    const timeval patience{60, 0};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const int yes = 1;
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    say(first);
  }
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() { close(socket_); }

  bool say(const std::string& text) const {
    return send(socket_, text.data(), text.size(), MSG_NOSIGNAL) >= 0;
  }
  // "200", or "closed". It reads no further.
  std::string status() const {
    std::string start(12, ' ');
    const ssize_t size = recv(socket_, start.data(), start.size(), MSG_WAITALL);
    return size > 0 ? start.substr(9) : size == 0 || errno != EAGAIN ? "closed" : "still open";
  }
  std::size_t drain() const {
    std::size_t total = 0;
    std::vector<char> bytes(1 << 16);
    for (ssize_t size = 0; (size = recv(socket_, bytes.data(), bytes.size(), 0)) > 0;) total += size;
    return total;
  }

 private:
  int socket_;
};

const std::string kGet = "GET / HTTP/1.1\r\n\r\n";
constexpr std::size_t kLarge = 32 << 20;

std::string post(std::size_t length) {
  return fmt::format("POST / HTTP/1.1\r\nContent-Length: {}\r\n\r\n", length);
}

class Limits : public testing::Test {
 protected:
  web::Server start(const web::ServerLimits& limits) {
    const auto respond = [this](const web::Request& request) {
      if (request.target == "/held") {
        ++holding;
        released.wait();
      }
      return web::Response{.body = std::string(request.target == "/large" ? kLarge : 2, 'x')};
    };
    return {"127.0.0.1:0",
            {},
            {[](const web::Request&) { return std::nullopt; }, respond, [] { return Time(); }},
            limits};
  }

  std::promise<void> release;
  std::shared_future<void> released = release.get_future().share();
  std::atomic<int> holding = 0;
};

TEST_F(Limits, IdleStalledAndTricklingClientsAreClosed) {
  const web::Server server = start({.header_time = 1s, .stall_time = 1s, .transfer_time = 1h});
  const Caller idle(server, "");
  const Caller half_a_header(server, "GET / HT");
  const Caller half_a_body(server, post(9) + "abc");
  const Caller deaf(server, "GET /large HTTP/1.1\r\n\r\n");
  EXPECT_EQ(Caller(server, kGet).status(), "200");
  EXPECT_EQ(deaf.status(), "200");
  for (const Caller* caller : {&idle, &half_a_header, &half_a_body}) EXPECT_EQ(caller->status(), "closed");
  std::this_thread::sleep_for(2s);
  EXPECT_LT(deaf.drain(), kLarge);

  const web::Server strict = start({.stall_time = 1h, .transfer_time = 300ms});
  const Caller trickle(strict, post(3000));
  for (int sent = 0; sent < 3000 && trickle.say("x"); ++sent) std::this_thread::sleep_for(10ms);
  EXPECT_EQ(trickle.status(), "closed");
}

TEST_F(Limits, OversizedRequestsAreRefusedByTheirHeaders) {
  const web::Server server = start({});
  EXPECT_EQ(Caller(server, post(web::kMaxBodyBytes + 1)).status(), "413");
  EXPECT_EQ(Caller(server, "GET / HTTP/1.1\r\nA: " + std::string(70000, 'a') + "\r\n\r\n").status(), "431");
  EXPECT_EQ(Caller(server, kGet).status(), "200");
}

TEST_F(Limits, HeadersInPiecesAndEndlessChunkLinesAreRefused) {
  const web::Server server = start({.header_time = 1h, .stall_time = 1h});
  const Caller pieces(server, "GET / HTTP/1.1\r\nA");
  for (int i = 0; i < 200; ++i) {
    pieces.say(": " + std::string(400, 'a') + "\r\nA");
    std::this_thread::sleep_for(2ms);
  }
  pieces.say(": a\r\n\r\n");
  EXPECT_EQ(pieces.status(), "431");

  const std::string chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  EXPECT_EQ(Caller(server, chunked + "1;" + std::string(200000, 'a')).status(), "400");
  EXPECT_EQ(Caller(server, chunked + "40000\r\n" + std::string(0x40000, 'a') + "\r\n0\r\n\r\n").status(),
            "200");
}

TEST_F(Limits, AtTooManyConnectionsTheLongestWaitingMakesRoom) {
  for (const std::string& said : {std::string(), post(9)}) {
    const web::Server server = start({.connections = 8});
    std::list<Caller> crowd;
    for (int i = 0; i < 30; ++i) crowd.emplace_back(server, said);
    std::this_thread::sleep_for(1100ms);  // one that has only just come is spared
    EXPECT_EQ(Caller(server, kGet).status(), "200");
    EXPECT_EQ(crowd.front().status(), "closed");
    crowd.clear();
  }
}

TEST_F(Limits, ClientsThatDoNotReadCannotFillTheMemory) {
  const web::Server server = start({.bytes_held = 3 * kLarge / 2});
  const Caller first(server, "GET /large HTTP/1.1\r\n\r\n");
  ASSERT_EQ(first.status(), "200");
  const Caller second(server, "GET /large HTTP/1.1\r\nConnection: close\r\n\r\n");
  ASSERT_EQ(second.status(), "200");
  EXPECT_LT(first.drain(), kLarge);
  EXPECT_GT(second.drain(), kLarge);
}

TEST_F(Limits, ChangesThatQueueHoldUpNoQuestionAndAreRefusedPastTheirRoom) {
  const web::Server server = start({.bytes_held = 1 << 20});
  std::list<Caller> writers;
  for (int i = 0; i < 6; ++i)
    writers.emplace_back(server,
                         "POST /held HTTP/1.1\r\nContent-Length: 100000\r\n\r\n" + std::string(100000, 'x'));
  while (holding < 4) std::this_thread::sleep_for(5ms);
  EXPECT_EQ(Caller(server, kGet).status(), "200");
  EXPECT_EQ(Caller(server, post(900000) + std::string(900000, 'x')).status(), "503");
  release.set_value();
  EXPECT_EQ(writers.front().status(), "200");
}

}  // namespace
}  // namespace fabscope::test
