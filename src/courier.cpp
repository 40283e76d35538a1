#include "src/courier.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "graph/error.h"
#include "graph/text.h"
#include "probes/snapshot/json.h"
#include "src/log.h"
#include "src/terminal.h"
#include "web/http.h"

namespace fabscope {
namespace {

constexpr Duration kAnswerTime = std::chrono::seconds{30};
constexpr Duration kToleratedSkew = std::chrono::seconds{3};

// The server will never take this snapshot, but may take the next.
bool is_final(long status) { return status == 400 || status == 409 || status == 413; }

bool was_applied(const Client::Answer& answer) {
  const auto document = query::Json::parse(answer.body, nullptr, /*allow_exceptions=*/false);
  return !document.contains("applied") || document["applied"] != false;
}

std::vector<web::Order> orders_in(const Client::Answer& answer) {
  constexpr double kShortest = 0.1;
  constexpr double kLongest = 1e8;
  std::vector<web::Order> orders;
  try {
    for (const query::Json& watch : query::Json::parse(answer.body).value("watches", query::Json::array())) {
      const double every = std::clamp(watch.at("every_s").get<double>(), kShortest, kLongest);
      orders.push_back({watch.at("id"), Duration(std::llround(every * 1000)), watch.at("devices")});
    }
  } catch (const query::Json::exception&) {
    return {};  // not a fabscope server, which the delivery reports
  }
  return orders;
}

}  // namespace

Time Courier::now() { return latest_ = std::max(wall_clock() + offset_, latest_ + Duration{1}); }

void Courier::set_clock(Time server_time, Time asked) {
  const Time answered = wall_clock();
  const bool was_set = std::exchange(is_clock_set_, true);
  if (server_time > asked + offset_ - kToleratedSkew && server_time < answered + offset_ + kToleratedSkew)
    return;
  const Duration before = std::exchange(offset_, server_time - answered);
  // After a step of either machine's clock, the two drift apart for a long time.
  if (was_set && std::chrono::abs(offset_ - before) < web::kToleratedLead) return;
  log_warning(fmt::format("this host's clock is {} {} the server's, whose time is used instead",
                          format_duration(std::chrono::abs(offset_)),
                          offset_ < Duration{0} ? "ahead of" : "behind"));
  if (was_set && offset_ > before) return;  // what is kept still follows what the server has
  latest_ = {};
  while (!parcels_.empty()) drop_oldest();  // their times are wrong
}

std::optional<Client::Answer> Courier::request(const std::string& target, const std::string* body,
                                               const std::stop_token& stop) {
  try {
    const Time asked = wall_clock();
    Client::Answer answer = client_.request(target, body, kAnswerTime, stop);
    if (answer.date) set_clock(*answer.date, asked);
    return answer;
  } catch (const Error& error) {
    if (error.cause() == Error::Cause::bad_input && !accepted_before_) throw;
    if (!stop.stop_requested()) report_trouble(error.what());
    return std::nullopt;
  }
}

void Courier::greet(const std::stop_token& stop) { request("/healthz", nullptr, stop); }

void Courier::report_trouble(const std::string& cause) {
  // Its numbers, such as how long it waited, differ each time.
  std::string kind = cause;
  std::erase_if(kind, [](char c) { return c >= '0' && c <= '9'; });
  if (std::exchange(trouble_, kind) != kind)
    log_warning(cause + "; snapshots are kept, and sent when it answers");
}

void Courier::drop_oldest() {
  bytes_ -= parcels_.front().body.size();
  parcels_.pop_front();
  ++dropped_;
}

void Courier::drop_all_but_newest() {
  std::map<std::string, std::size_t> left;  // by source
  for (const Parcel& parcel : parcels_) ++left[parcel.source];
  for (std::size_t turns = parcels_.size(); turns > 0; --turns) {
    if (--left[parcels_.front().source] > 0) {
      drop_oldest();
    } else {
      parcels_.push_back(std::move(parcels_.front()));
      parcels_.pop_front();
    }
  }
}

void Courier::add(Snapshot snapshot) {
  const bool is_empty = is_absent_hardware(snapshot);
  const auto is_same = [&](const Parcel& parcel) {
    return parcel.is_empty && parcel.source == snapshot.source;
  };
  if (is_empty &&
      (unwanted_.contains(snapshot.source) || std::any_of(parcels_.begin(), parcels_.end(), is_same)))
    return;
  unwanted_.erase(snapshot.source);
  std::string source = snapshot.source;
  parcels_.push_back({std::move(source), is_empty, web::gzip(to_snapshot_json(std::move(snapshot)))});
  parcels_.back().body.shrink_to_fit();
  bytes_ += parcels_.back().body.size();
  while (parcels_.size() > kMostKept || (bytes_ > kMostBytes && parcels_.size() > 1)) drop_oldest();
}

std::vector<web::Order> Courier::orders(const std::string& source) const {
  const auto found = orders_.find(source);
  return found != orders_.end() && trouble_.empty() ? found->second : std::vector<web::Order>{};
}

void Courier::send_sample(const std::string& watch, Snapshot sample, const std::stop_token& stop) {
  const std::string source = sample.source;
  const std::string body = web::gzip(to_snapshot_json(std::move(sample)));
  if (const auto answer = request(client_.target_of({{"snapshots"}, {{"watch", watch}}}), &body, stop))
    orders_[source] = orders_in(*answer);
}

bool Courier::deliver(const std::stop_token& stop, Duration patience) {
  if (!trouble_.empty()) greet(stop);  // the kept snapshots may be of a wrong clock
  bool all_taken = true;
  for (const auto began = std::chrono::steady_clock::now(); !parcels_.empty();) {
    // Thousands catch up at once after an outage, and each looks silent until its newest is in.
    if (std::chrono::steady_clock::now() - began >= patience) drop_all_but_newest();
    const Parcel parcel = parcels_.front();
    const std::optional<Client::Answer> answer = request("/api/v1/snapshots", &parcel.body, stop);
    if (!answer) return false;
    if (answer->status != 200 && !is_final(answer->status)) {
      if (answer->status < 500 && answer->status != 429 && !accepted_before_)
        throw Error(client_.explain(*answer));
      report_trouble(client_.explain(*answer));
      return false;
    }
    if (answer->status != 200)
      log_warning(fmt::format("a snapshot of {} was refused: {}", parcel.source, client_.explain(*answer)));
    all_taken &= answer->status == 200;
    accepted_before_ |= answer->status == 200;
    if (answer->status == 200) orders_[parcel.source] = orders_in(*answer);
    if (parcel.is_empty && !was_applied(*answer)) unwanted_.insert(parcel.source);
    if (parcels_.empty()) break;  // the clock was set
    bytes_ -= parcel.body.size();
    parcels_.pop_front();
  }
  if (!std::exchange(trouble_, "").empty()) log_info("the server answers again");
  if (dropped_ > 0)
    log_warning(fmt::format("{} could not be kept", counted(std::exchange(dropped_, 0), "snapshot")));
  return all_taken;
}

}  // namespace fabscope
