#include "health/alerts/alerts.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/error.h"
#include "health/staleness.h"
#include "storage/records/alerts.h"
#include "support/lab.h"
#include "support/refusal.h"

namespace fabscope::test {
namespace {

// A lab whose history is stored, and whose alerts go to one receiver.
class KeptLab : public testing::Test {
 protected:
  void write(const Changes& changes) { store.write({&changes, 1}); }
  void apply(Snapshot snapshot) { write(engine.apply(std::move(snapshot)).value()); }

  void sweep(int times = 1) {
    for (int i = 0; i < times; ++i) {
      lab.now += 30s;
      apply(lab.snapshot());
    }
  }

  void restart() {
    auto [view, memory] = store.history().load();
    engine = Engine({}, std::move(view), std::move(memory));
  }

  // "firing switch_down critical". The book is read from the database each time, as after a crash.
  Strings told() {
    const storage::AlertBook before = storage::load_alerts(store.history());
    storage::AlertBook book = before;
    const auto closed = storage::read_closed(store.history(), engine.view(), book);
    notices = update_alerts(book.alerts, engine.view(), closed, silences, rules, lab.now, allowance);
    storage::save_alerts(store, before, book, {});
    Strings lines;
    for (const Notice& notice : notices) {
      if (notice.phase == Phase::updated) continue;
      lines.push_back(fmt::format("{} {} {}", name_of(notice.phase), name_of(notice.alert.incident.kind),
                                  name_of(notice.alert.urgency)));
    }
    return lines;
  }

  Strings sweep_and_tell(int times = 1) {
    Strings all;
    for (int i = 0; i < times; ++i) {
      sweep();
      for (std::string& line : told()) all.push_back(std::move(line));
    }
    return all;
  }

  void silence(Silence scope, Duration length = 2h) {
    scope.starts = lab.now;
    scope.ends = lab.now + length;
    silences.push_back(std::move(scope));
  }

  std::string forget(Gone::Sort sort, const std::string& id) {
    return refusal([&] { write(engine.forget({sort, id}, lab.now)); });
  }

  const View& view() const { return engine.view(); }

  Lab lab;
  Engine engine{{}};
  storage::Store store{""};
  Allowance allowance;
  AlertRules rules{.receivers = {"pager"}};
  std::vector<Silence> silences;
  std::vector<Notice> notices;
};

class Alerting : public KeptLab {
 protected:
  void SetUp() override { ASSERT_EQ(sweep_and_tell(), Strings{}); }
};

TEST_F(Alerting, ADeadSwitchIsOneAlertThatEndsWithItsIncident) {
  lab.power("leaf1", false);
  EXPECT_EQ(sweep_and_tell(3), Strings{"firing switch_down critical"});
  lab.power("leaf1", true);
  EXPECT_EQ(sweep_and_tell(19), Strings{});
  EXPECT_EQ(sweep_and_tell(30), Strings{"resolved switch_down critical"});
}

TEST_F(Alerting, AReopenedIncidentIsNotToldAgain) {
  Strings all;
  for (const Rate rate : {kEdr, kHdr, kEdr, kHdr, kEdr}) {
    lab.set_rate("leaf1/101", rate);
    for (std::string& line : sweep_and_tell(4)) all.push_back(std::move(line));
  }
  EXPECT_EQ(all, Strings{"firing link warning"});
}

TEST_F(Alerting, ARedundantUplinkIsAWarningAndTheLastOneIsNot) {
  lab.set_state("leaf1/101", PortState::down);
  EXPECT_EQ(sweep_and_tell(10), Strings{"firing link warning"});
  lab.set_state("leaf1/102", PortState::down);
  EXPECT_EQ(sweep_and_tell().back(), "firing link critical");
}

TEST_F(Alerting, AStormIsTenAlertsAndEndsInAsFew) {
  for (int i = 0; i < 30; ++i) {
    for (const char* side : {"a", "b"})
      lab.add(fmt::format("{}{}", side, i), Kind::adapter, fmt::format("host{}{}", side, i));
    lab.cable(fmt::format("a{}/1", i), fmt::format("b{}/1", i));
  }
  sweep();
  for (int i = 0; i < 30; ++i) lab.set_rate(fmt::format("a{}/1", i), {1, 50});
  const Strings first = sweep_and_tell();
  ASSERT_EQ(first.size(), 10U);
  EXPECT_EQ(first.back(), "firing storm warning");
  EXPECT_TRUE(notices.back().alert.incident.summary.starts_with("21 incidents more"));
  EXPECT_EQ(told(), Strings{});
  EXPECT_EQ(sweep_and_tell(5), Strings{});

  lab.set_state("leaf1/1", PortState::down);
  EXPECT_EQ(sweep_and_tell(), Strings{"firing link critical"});

  for (int i = 0; i < 30; ++i) lab.set_rate(fmt::format("a{}/1", i), kHdr);
  const Strings last = sweep_and_tell(30);
  EXPECT_EQ(last.size(), 10U);
  EXPECT_EQ(last.back(), "resolved storm warning");
}

class AlertingOfAgents : public KeptLab {
 protected:
  AlertingOfAgents() { lab = Lab(25); }

  // One second apart, from the first host on.
  Strings round(int hosts = 25) {
    Strings all;
    const Time end = lab.now + 30s;
    for (int i = 1; i <= hosts; ++i) {
      lab.now += 1s;
      write(engine.apply(lab.report_of(fmt::format("gpu{}", i))).value());
      for (std::string& line : told()) all.push_back(std::move(line));
    }
    lab.now = end;
    return all;
  }
};

TEST_F(AlertingOfAgents, ARoundOfReportsIsOneSampleAndAStormTellsItsGrowth) {
  round();
  for (int i = 1; i <= 25; ++i) lab.port(fmt::format("gpu{}a/1", i)).rate = kEdr;
  const Strings first = round();
  EXPECT_EQ(first.size(), 10U);
  EXPECT_EQ(first.back(), "firing storm warning");
  EXPECT_EQ(round(), Strings{"changed storm warning"});
  EXPECT_EQ(round(), Strings{});
}

TEST_F(AlertingOfAgents, ThoseThatFellSilentTogetherStayOneAlertToTheLast) {
  round();
  Strings all;
  for (const int hosts : {20, 23, 24, 25}) {
    for (int i = 0; i < 25; ++i) {
      for (std::string& line : round(hosts)) all.push_back(std::move(line));
    }
  }
  EXPECT_EQ(all, (Strings{"firing outage warning", "resolved outage warning"}));
}

TEST_F(Alerting, AWarningEscalatesOnceAndNeverBack) {
  lab.set_rate("leaf1/1", kEdr);
  EXPECT_EQ(sweep_and_tell(), Strings{"firing link warning"});
  lab.set_state("leaf1/1", PortState::down);
  EXPECT_EQ(sweep_and_tell(), (Strings{"escalated link warning", "firing link critical"}));
  lab.set_state("leaf1/1", PortState::up);
  lab.set_rate("leaf1/1", kEdr);
  EXPECT_EQ(sweep_and_tell(3), Strings{});
}

TEST_F(Alerting, TheFirstSignsOfADeadSwitchBecomeItsAlert) {
  lab.set_state("leaf1/1", PortState::down);
  lab.set_state("leaf1/2", PortState::down);
  EXPECT_EQ(sweep_and_tell(), Strings(2, "firing link critical"));
  lab.power("leaf1", false);
  Strings lines = sweep_and_tell(3);
  std::sort(lines.begin(), lines.end());
  EXPECT_EQ(lines, (Strings{"absorbed link critical", "changed switch_down critical"}));
  const Alerts alerts = storage::load_alerts(store.history()).alerts;
  ASSERT_EQ(alerts.size(), 1U);
  EXPECT_EQ(alerts.begin()->second.kind, IncidentKind::link);  // its label
}

TEST_F(Alerting, WaitingLetsOnlyTheCauseAlert) {
  rules.wait = 45s;
  lab.set_state("leaf1/1", PortState::down);
  lab.set_state("leaf1/2", PortState::down);
  EXPECT_EQ(sweep_and_tell(), Strings{});
  lab.power("leaf1", false);
  EXPECT_EQ(sweep_and_tell(4), Strings{"firing switch_down critical"});
}

TEST_F(Alerting, WhatIsOverBeforeTheWaitNeverAlerts) {
  rules.wait = 5min;
  lab.set_state("leaf1/1", PortState::down);
  EXPECT_EQ(sweep_and_tell(), Strings{});
  lab.set_state("leaf1/1", PortState::up);
  EXPECT_EQ(sweep_and_tell(30), Strings{});
}

TEST_F(Alerting, AStandingFaultIsNotToldAgainAfterTheMonitorWasBlind) {
  lab.set_rate("leaf1/101", kEdr);
  EXPECT_EQ(sweep_and_tell(10), Strings{"firing link warning"});
  apply({.source = "lab", .time = lab.now += 30s});
  EXPECT_EQ(told(), Strings{"firing monitor_blind critical"});
  EXPECT_EQ(sweep_and_tell(30), Strings{"resolved monitor_blind critical"});
}

TEST_F(Alerting, WhatOpenedAndClosedBetweenTwoLooksIsToldOnce) {
  lab.set_state("leaf1/101", PortState::down);
  sweep();
  lab.set_state("leaf1/101", PortState::up);
  sweep(21);
  ASSERT_EQ(view().incidents.size(), 0U);
  EXPECT_EQ(told(), (Strings{"firing link warning", "resolved link warning"}));
  EXPECT_EQ(told(), Strings{});
}

TEST_F(Alerting, ASourceThatKeepsFallingSilentIsOneAlert) {
  lab.header.interval = 30s;
  sweep();
  lab.now += 2min;
  EXPECT_EQ(told(), Strings{"firing monitor_blind critical"});
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(sweep_and_tell(2), Strings{});
    lab.now += 2min;
    EXPECT_EQ(told(), Strings{});
  }
  EXPECT_EQ(sweep_and_tell(22), Strings{"resolved monitor_blind critical"});
}

TEST_F(Alerting, AfterOurOwnRestartASourceGetsItsTimeToReport) {
  lab.header.interval = 30s;
  sweep();
  rules.started = lab.now += 1h;
  lab.now += 89s;
  EXPECT_EQ(told(), Strings{});
  lab.now += 2s;
  EXPECT_EQ(told(), Strings{"firing monitor_blind critical"});
  rules.started = lab.now += 1h;
  EXPECT_EQ(told(), Strings{});
  EXPECT_TRUE(notices.empty());
}

TEST_F(Alerting, ANewReceiverIsToldWhatIsFiring) {
  lab.power("leaf1", false);
  sweep_and_tell();
  rules.receivers.insert("chat");
  ASSERT_EQ(told(), Strings{"firing switch_down critical"});
  EXPECT_EQ(notices[0].receivers, std::set<std::string>{"chat"});
}

TEST_F(Alerting, ASilenceHidesWhatMendsUnderItAndNotWhatStaysBroken) {
  silence({.hosts = {"gpu1", "gpu2"}}, 5min);
  lab.power("gpu1", false);
  EXPECT_EQ(sweep_and_tell(), Strings{});
  lab.power("gpu2", false);
  EXPECT_EQ(sweep_and_tell(3), Strings{});
  lab.power("gpu1", true);
  ASSERT_EQ(sweep_and_tell(6), Strings{"firing host_down critical"});
  EXPECT_EQ(notices.back().alert.incident.subject, "gpu2");
  EXPECT_EQ(sweep_and_tell(30), Strings{});
  silence({.kinds = {"host_down"}});
  EXPECT_EQ(told(), Strings{"silenced host_down critical"});
}

TEST_F(Alerting, ASilenceMustCoverTheWholeIncident) {
  lab.power("leaf1", false);
  sweep();
  ASSERT_EQ(view().incidents.size(), 1U);
  const auto covers = [&](const std::vector<Silence>& scopes) {
    bool silenced = false;
    view().incidents.for_each(
        [&](const Incident& incident) { silenced = is_silenced(view(), incident, scopes); });
    return silenced;
  };
  const std::set<std::string> hosts{"gpu1", "gpu2", "gpu3", "gpu4"};
  EXPECT_FALSE(covers({}));
  EXPECT_TRUE(covers({Silence{}}));
  EXPECT_TRUE(covers({{.devices = {"ib:leaf1"}}}));
  EXPECT_FALSE(covers({{.devices = {"ib:spine1", "ib:leaf2"}}}));
  EXPECT_FALSE(covers({{.hosts = hosts}}));
  EXPECT_TRUE(covers({{.hosts = hosts}, {.devices = {"ib:spine1", "ib:spine2"}}}));
  EXPECT_FALSE(covers({{.links = {link_at(view(), "leaf1/101").id}}}));
  EXPECT_TRUE(covers({{.fabrics = {"infiniband"}}}));
  EXPECT_FALSE(covers({{.devices = {"ib:leaf1"}, .fabrics = {"nvlink"}}}));
  EXPECT_FALSE(covers({{.devices = {"ib:leaf1"}, .kinds = {"link"}}}));
}

TEST_F(Alerting, UnderRandomFaultsEveryAlertFiresOnceAndEndsOnce) {
  std::mt19937 random(4);
  const Strings ports{"leaf1/1", "leaf1/2", "leaf2/3", "leaf1/101", "leaf2/102"};
  const Strings units{"leaf1", "leaf2", "spine1", "gpu1", "gpu3"};
  std::map<std::string, std::string> firing;  // the labels, by alert
  std::size_t fired = 0;
  const auto look = [&] {
    told();
    for (const Notice& notice : notices) {
      const Alert& alert = notice.alert;
      const std::string labels = fmt::format("{} {}", name_of(alert.kind), name_of(alert.urgency));
      ASSERT_EQ(firing.contains(alert.id), notice.phase != Phase::firing);
      ASSERT_EQ(firing.try_emplace(alert.id, labels).first->second, labels);
      fired += notice.phase == Phase::firing ? 1 : 0;
      if (is_ending(notice.phase)) firing.erase(alert.id);
    }
    ASSERT_EQ(firing.size(), view().incidents.size());
  };
  for (int round = 0; round < 40; ++round) {
    const std::string& port = ports[random() % ports.size()];
    const std::string& unit = units[random() % units.size()];
    lab.set_state(port, PortState::down);
    sweep(static_cast<int>(random() % 7));
    if (random() % 3 != 0) look();
    lab.power(unit, false);
    sweep(1 + static_cast<int>(random() % 3));
    if (random() % 3 != 0) look();
    lab.power(unit, true);
    lab.set_state(port, PortState::up);
    sweep(static_cast<int>(random() % 30));
    look();
  }
  for (int minute = 0; minute < 80; ++minute) sweep(2);
  look();
  EXPECT_GT(fired, 20U);
  EXPECT_TRUE(firing.empty());
}

using Forgetting = Alerting;
using Sort = Gone::Sort;

TEST_F(Forgetting, ALinkIsRetiredAndItsPastKept) {
  const std::string id = link_at(view(), "leaf1/101").id;
  EXPECT_EQ(forget(Sort::link, id), "leaf1/101 - spine1/1 is not gone: source lab sees leaf1/101 up");
  lab.set_state("leaf1/101", PortState::down);
  sweep_and_tell();
  ASSERT_EQ(forget(Sort::link, id), "accepted");
  EXPECT_EQ(view().incidents.size(), 0U);
  EXPECT_EQ(told(), Strings{"resolved link warning"});
  EXPECT_EQ(store.history().at(lab.now).links.find(id)->status, Status::failed);
  EXPECT_EQ(store.history().events({}, {.links = {id}}).front().value.kind, EventKind::forgotten);
  restart();
  EXPECT_EQ(sweep_and_tell(2), Strings{});
  EXPECT_EQ(view().links.size(), 11U);
  lab.set_state("leaf1/101", PortState::up);
  sweep();
  EXPECT_EQ(view().links.find(id)->status, Status::healthy);
}

TEST_F(Forgetting, ALinkThatASourceExpectsWouldComeBack) {
  lab.set_state("leaf1/101", PortState::down);
  lab.port("leaf1/101").expected = true;
  sweep();
  EXPECT_EQ(forget(Sort::link, link_at(view(), "leaf1/101").id),
            "leaf1/101 - spine1/1 is not gone: source lab expects a link at leaf1/101");
}

TEST_F(Forgetting, ASwitchTakesAlongWhatWasOnlyBehindIt) {
  EXPECT_NE(forget(Sort::device, "ib:leaf1").find("leaf1 is not gone"), std::string::npos);
  lab.power("leaf1", false);
  sweep_and_tell();
  ASSERT_EQ(forget(Sort::device, "ib:leaf1"), "accepted");
  EXPECT_EQ(told(), Strings{"resolved switch_down critical"});
  EXPECT_EQ(view().links.size(), 6U);
  EXPECT_EQ(view().devices.size(), 7U);
  EXPECT_TRUE(store.history().load().second.units.empty());
  EXPECT_EQ(sweep_and_tell(2), Strings{});
}

TEST_F(Forgetting, AHostGoesWithItsAgentOnceThatIsSilent) {
  Snapshot own{.source = "rdma@gpu1", .time = lab.now, .interval = 60s, .boot_id = "b"};
  own.devices = {lab.device("gpu1a"), lab.device("gpu1b")};
  apply(own);
  lab.power("gpu1", false);
  sweep_and_tell();
  EXPECT_NE(forget(Sort::host, "gpu1").find("source rdma@gpu1 reported at"), std::string::npos);
  sweep_and_tell(8);
  ASSERT_EQ(forget(Sort::device, "ib:gpu1a"), "accepted");
  restart();
  EXPECT_EQ(view().sources.find("rdma@gpu1")->latest->devices.size(), 1U);
  ASSERT_EQ(forget(Sort::host, "gpu1"), "accepted");
  EXPECT_EQ(told(), Strings{"resolved host_down critical"});
  restart();
  EXPECT_EQ(sweep_and_tell(2), Strings{});
  EXPECT_EQ(view().sources.size(), 1U);
  EXPECT_EQ(view().devices.size(), 10U);
}

TEST_F(Forgetting, ASourceLeavesWhatOthersSee) {
  Lab larger(5);
  larger.header = {.source = "old", .interval = 30s};
  larger.now = lab.now;
  apply(larger.snapshot());
  EXPECT_NE(forget(Sort::source, "old").find("is not gone"), std::string::npos);
  const Time before = lab.now;
  EXPECT_EQ(sweep_and_tell(5), Strings{"firing monitor_blind warning"});
  ASSERT_EQ(forget(Sort::source, "old"), "accepted");
  EXPECT_EQ(told(), Strings{"resolved monitor_blind warning"});
  restart();
  EXPECT_EQ(aged(view(), lab.now).incidents.size(), 0U);
  EXPECT_EQ(view().links.size(), 12U);
  EXPECT_EQ(link_at(view(), "leaf1/1").sources, std::vector<Interned>{"lab"});
  EXPECT_EQ(store.history().at(before).sources.size(), 2U);
  EXPECT_EQ(forget(Sort::source, "old"), "no source 'old'");
}

}  // namespace
}  // namespace fabscope::test
