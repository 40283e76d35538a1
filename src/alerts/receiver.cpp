#include "src/alerts/receiver.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "graph/hash.h"
#include "graph/text.h"
#include "src/alerts/messages.h"
#include "src/log.h"
#include "src/terminal.h"

namespace fabscope {
namespace {

using std::chrono::minutes;
using storage::Letter;

constexpr Duration kFirstRetry{500};
constexpr Duration kLongestRetry = std::chrono::seconds{30};
// Long enough that a restart of this server resolves nothing.
constexpr Duration kLease = minutes{30};
// Alertmanager tells nobody of an alert that ends before its group is next sent, by default within 5 min.
constexpr Duration kLongestReplay = minutes{6};
constexpr std::size_t kBatch = 200;

const char* sort_name(Receiver::Sort sort) {
  return sort == Receiver::Sort::webhook ? "webhook" : "alertmanager";
}

std::string endpoint(Receiver::Sort sort, std::string url) {
  constexpr std::string_view kPath = "/api/v2/alerts";
  if (sort == Receiver::Sort::webhook) return url;
  url.erase(url.find_last_not_of('/') + 1);
  return url.ends_with(kPath) ? url : url.append(kPath);
}

Duration longer(Duration pause) { return std::clamp(2 * pause, kFirstRetry, kLongestRetry); }

bool is_taken(const Client::Answer& answer) { return answer.status / 100 == 2; }

// An alert's firing letter and the one that ends it. Either may be null.
struct Episode {
  const Letter* firing = nullptr;
  const Letter* ending = nullptr;

  // Nobody need be woken for what has since been absorbed, silenced or escalated.
  bool is_overtaken() const { return ending && ending->phase != Phase::resolved; }
};

// In the order in which they began.
std::vector<Episode> episodes_of(const std::vector<Letter>& letters) {
  std::vector<Episode> episodes;
  std::map<std::string, std::size_t> unended;
  for (const Letter& letter : letters) {
    if (letter.phase == Phase::changed) continue;
    if (letter.phase == Phase::firing) {
      unended[letter.alert] = episodes.size();
      episodes.push_back({&letter});
    } else if (const auto begun = unended.extract(letter.alert)) {
      episodes[begun.mapped()].ending = &letter;
    } else {
      episodes.push_back({nullptr, &letter});
    }
  }
  return episodes;
}

// An alert that came late fires for as long as it really did, or Alertmanager would drop it unsent.
Time end_is_due(const Episode& episode) {
  if (!episode.ending) return Time::max();
  if (!episode.firing || episode.is_overtaken()) return Time::min();
  if (!episode.firing->sent) return Time::max();
  return *episode.firing->sent + std::min(episode.ending->queued - episode.firing->queued, kLongestReplay);
}

}  // namespace

Receiver::Receiver(Sort sort, const std::string& url, const AlertSettings& settings)
    : sort_(sort),
      id_(fmt::format("{:08x}", Hash().add(sort_name(sort)).add(endpoint(sort, url)).value() >> 32)),
      name_(fmt::format("{} {}", sort_name(sort), authority_of(url))),
      client_(
          endpoint(sort, url), name_,
          read_token(sort == Sort::webhook ? settings.webhook_token_file : settings.alertmanager_token_file),
          settings.ca_file),
      resend_(settings.resend),
      timeout_(settings.timeout) {}

Client::Answer Receiver::post(const std::string& body, const std::stop_token& stop) {
  return client_.post_json(body, timeout_, stop);
}

Error Receiver::refusal(const Client::Answer& answer) const {
  return Error(fmt::format("answered {} {}", answer.status, in_quotes(trim(answer.body)))).in(name_);
}

Time Receiver::post_to_webhook(const storage::Store& store, const std::stop_token& stop) {
  const std::vector<Letter> letters = storage::letters_for(store.history(), id_);
  std::set<const Letter*> overtaken;
  for (const Episode& episode : episodes_of(letters)) {
    if (episode.is_overtaken()) overtaken.insert(episode.firing);
  }
  std::map<std::string, Hold> holds;  // those of this round
  Time next = Time::max();
  for (const Letter& letter : letters) {
    if (stop.stop_requested()) break;
    if (holds.contains(letter.alert)) continue;
    Hold hold = holds_.contains(letter.alert) ? holds_.at(letter.alert) : Hold{};
    if (hold.until <= wall_clock()) {
      // Here an escalation is told by the firing that follows it.
      const bool is_news = !overtaken.contains(&letter) && letter.phase != Phase::escalated;
      const Client::Answer answer = is_news ? post(letter.body, stop) : Client::Answer{.status = 204};
      if (is_taken(answer)) {
        storage::settle_letters(store, {}, {letter.seq}, wall_clock());
        continue;
      }
      if (answer.status / 100 != 4 || answer.status == 429) throw refusal(answer);
      ++failures_;
      if (holds.empty() && holds_.empty())
        log_warning(printable(fmt::format("an alert stays queued: {}", refusal(answer).what())));
      hold.pause = longer(hold.pause);
      hold.until = wall_clock() + hold.pause;
    }
    holds[letter.alert] = hold;
    next = std::min(next, hold.until);
  }
  holds_ = std::move(holds);
  return next;
}

// A firing letter stays in the outbox, to be sent again, until its end has been taken.
Time Receiver::post_to_alertmanager(const storage::Store& store, bool all_again,
                                    const std::stop_token& stop) {
  const std::vector<Letter> letters = storage::letters_for(store.history(), id_);
  const Time now = wall_clock();
  Time next = Time::max();
  const Duration doubt = std::chrono::abs(clock_error());
  query::Json batch = query::Json::array();
  std::vector<std::int64_t> sent;
  std::vector<std::int64_t> done;
  const auto flush = [&] {
    if (batch.empty()) return;
    if (const Client::Answer answer = post(batch.dump(), stop); !is_taken(answer)) throw refusal(answer);
    storage::settle_letters(store, std::exchange(sent, {}), std::exchange(done, {}), wall_clock());
    batch.clear();
  };
  std::set<std::string> begun;  // an alert's later episodes wait for its first
  for (const Episode& episode : episodes_of(letters)) {
    if (!begun.insert((episode.firing ? episode.firing : episode.ending)->alert).second) continue;
    const Time due = end_is_due(episode);
    if (due <= now) {
      batch.push_back(as_of(episode.ending->body, now, doubt));
      if (episode.firing) done.push_back(episode.firing->seq);
      done.push_back(episode.ending->seq);
      next = now;
    } else {
      const Letter& firing = *episode.firing;
      if (!firing.sent || all_again)
        batch.push_back(as_of(firing.body, now + std::max(kLease, 4 * resend_), doubt));
      if (!firing.sent) sent.push_back(firing.seq);
      next = std::min(next, episode.ending && !firing.sent ? now : due);
    }
    if (batch.size() == kBatch) flush();
  }
  flush();
  return next;
}

void Receiver::run(const storage::Store& store, const std::stop_token& stop) {
  Duration retry{0};
  Time resent;
  while (!stop.stop_requested()) {
    const Time now = wall_clock();
    try {
      Time next = now + resend_;
      if (sort_ == Sort::webhook) {
        next = std::min(next, post_to_webhook(store, stop));
      } else {
        // One that failed may have restarted, and then knows nothing.
        const bool all_again = retry > Duration{0} || now >= resent + resend_ || now < resent;
        next = post_to_alertmanager(store, all_again, stop);
        if (all_again) resent = now;
        next = std::min(next, resent + resend_);
      }
      if (std::exchange(retry, {}) > Duration{0}) log_info(name_ + " takes alerts again");
      timer_.wait(next - now, stop);
    } catch (const std::exception& error) {
      if (stop.stop_requested()) return;
      ++failures_;
      if (retry == Duration{0}) log_warning(printable(fmt::format("alerts stay queued: {}", error.what())));
      retry = longer(retry);
      Timer().wait(retry, stop);
    }
  }
}

web::ReceiverVitals Receiver::vitals(const storage::History& history) const {
  return {id_, name_, storage::count_unsent(history, id_), failures_};
}

}  // namespace fabscope
