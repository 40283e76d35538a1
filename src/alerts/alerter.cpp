#include "src/alerts/alerter.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "graph/text.h"
#include "query/jobs/touches.h"
#include "src/alerts/messages.h"
#include "src/log.h"
#include "src/terminal.h"
#include "storage/silences.h"

namespace fabscope {
namespace {

constexpr Duration kShortestPause{500};
// A look at a large fabric with silent sources takes time, which is kept to this part of one core.
constexpr int kPausePerWork = 20;
constexpr Duration kKeptUndelivered = std::chrono::days{7};

}  // namespace

Alerter::Alerter(const Config& config)
    : rules_{.thresholds = config.thresholds, .wait = config.alerts.wait}, labels_(config.alerts.labels) {
  const auto add = [&](Receiver::Sort sort, const std::string& url) {
    if (!rules_.receivers.insert(receivers_.emplace_back(sort, url, config.alerts).id()).second)
      receivers_.pop_back();  // given twice
  };
  for (const std::string& url : config.alerts.alertmanagers) add(Receiver::Sort::alertmanager, url);
  for (const std::string& url : config.alerts.webhooks) add(Receiver::Sort::webhook, url);
}

std::vector<storage::Letter> Alerter::letters_of(const std::vector<Notice>& notices, Time before,
                                                 const query::Context& context) const {
  const Time now = context.now;
  query::Touches touches(context);
  std::vector<storage::Letter> letters;
  for (const Notice& notice : notices) {
    // One that is over already may have been firing ever since the last look.
    const bool was_missed =
        notice.phase == Phase::firing && notice.alert.incident.state == IncidentState::closed;
    for (const Receiver& receiver : receivers_) {
      const bool is_webhook = receiver.sort() == Receiver::Sort::webhook;
      if (!notice.receivers.contains(receiver.id()) || (is_webhook && notice.phase == Phase::updated))
        continue;
      const Phase phase = !is_webhook && notice.phase == Phase::changed ? Phase::updated : notice.phase;
      letters.push_back(
          {.receiver = receiver.id(),
           .alert = notice.alert.id,
           .phase = phase,
           .queued = was_missed ? before : now,
           .body = is_webhook ? webhook_message(notice, labels_, now, touches.jobs_of(notice.alert.incident))
                              : alertmanager_message(notice, labels_, now)});
    }
  }
  return letters;
}

void Alerter::look(const Ledger& ledger, Time before, Time now) {
  const storage::Store& store = ledger.store();
  if (!book_) book_ = storage::load_alerts(store.history());
  const query::Context context = ledger.context(now);
  const View& view = context.view;
  storage::AlertBook book = *book_;
  const std::vector<Incident> closed = storage::read_closed(store.history(), view, book);
  const std::vector<Notice> notices = update_alerts(
      book.alerts, view, closed, storage::silences_ending_after(store.history(), now), rules_, now);
  if (book != *book_ || !notices.empty()) {
    storage::save_alerts(store, *book_, book, letters_of(notices, before, context));
    book_ = std::move(book);
  }
  if (std::any_of(notices.begin(), notices.end(),
                  [](const Notice& notice) { return notice.phase != Phase::updated; })) {
    for (Receiver& receiver : receivers_) receiver.wake();
  }
  using std::chrono::hours;
  if (std::chrono::floor<hours>(before) == std::chrono::floor<hours>(now)) return;
  if (const int expired = storage::expire_letters(store, now - kKeptUndelivered); expired > 0) {
    log_warning(fmt::format("gave up on {} that no receiver took in {}", counted(expired, "alert message"),
                            format_duration(kKeptUndelivered)));
  }
}

void Alerter::run(const Ledger& ledger, const std::stop_token& stop) {
  if (receivers_.empty()) return;
  std::vector<std::jthread> senders;
  for (Receiver& receiver : receivers_) senders.emplace_back([&] { receiver.run(ledger.store(), stop); });
  rules_.started = wall_clock();
  Time before = rules_.started - std::chrono::hours{1};  // the last look was long ago
  std::uint64_t failed_writes = 0;
  for (bool failing = false; !stop.stop_requested();) {
    const Time now = wall_clock();
    // Sources that were turned away are not silent. The end of the outage must not page for each of them.
    if (failing && failed_writes != ledger.failed_writes()) {
      failed_writes = ledger.failed_writes();
      rules_.started = now;
    }
    const auto began = std::chrono::steady_clock::now();
    try {
      look(ledger, before, now);
      before = now;
      failing = failing && !ledger.context(now).problems.empty();
    } catch (const std::exception& error) {
      if (!std::exchange(failing, true)) log_warning(fmt::format("alerts are held up: {}", error.what()));
    }
    const auto work = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - began);
    Timer().wait(std::clamp(kPausePerWork * work, kShortestPause, kPausePerWork * kShortestPause), stop);
  }
}

std::vector<web::ReceiverVitals> Alerter::vitals(const Ledger& ledger) const {
  std::vector<web::ReceiverVitals> all;
  for (const Receiver& receiver : receivers_) all.push_back(receiver.vitals(ledger.store().history()));
  return all;
}

}  // namespace fabscope
