#pragma once

#include "api/fabric.h"
#include "api/traffic.h"

namespace fabscope::api {

WORDS(IsVerdict, verdict)
struct VerdictRecord : LinkVerdict {
  Time time;
  IsVerdict kind{};
  Time since;
};
DESCRIBE(VerdictRecord, (LinkVerdict), (time, kind, since))

WORDS(IsRise, rise)
struct RiseRecord {
  Time time;
  IsRise kind{};
  Time from;
  FarEnd end;
  Counter counter{};
  Count amount = 0;
  std::string source;
};
DESCRIBE(RiseRecord, (), (time, kind, from, end, counter, amount, source))

using Record = std::variant<VerdictRecord, RiseRecord>;
struct LinkRecords : Page<Record> {
  std::optional<Fabric> fabric;
};
DESCRIBE(LinkRecords, (Page<Record>), (fabric))

using LinkPast = std::variant<CounterHistory, LinkRecords>;

struct Reading : PortValues {
  LinkEnd end;
};
DESCRIBE(Reading, (PortValues), (end))

struct FittedModule : Module {
  FarEnd end;
  Time time;
  TextOrNull former_serial;
  std::optional<Time> replaced;
};
DESCRIBE(FittedModule, (Module), (end, time, former_serial, replaced))

struct LinkDetail : Link {
  Names sources;
  std::vector<Reading> readings;
  std::vector<FittedModule> modules;
  std::optional<Queue> queue_starts;
  std::vector<Incident> incidents;
};
DESCRIBE(LinkDetail, (Link), (sources, readings, modules, queue_starts, incidents))

struct Repair {
  Time time;
  bool new_link = false;
  TextOrNull trouble;
  std::optional<Time> relapsed;
  TextOrNull relapse;
};
DESCRIBE(Repair, (), (time, new_link, trouble, relapsed, relapse))

WORDS(RepairVerdict, held, watching, relapsed, unproven)
struct LatestRepair : Repair {
  RepairVerdict verdict{};
  std::optional<bool> full_rate;
  std::optional<Count> errors;
  Count downs = 0;
  double observed_s = 0;
  double needed_s = 0;
  Count earlier_count = 0;
  std::vector<Repair> earlier;
};
DESCRIBE(LatestRepair, (Repair),
         (verdict, full_rate, errors, downs, observed_s, needed_s, earlier_count, earlier))

WORDS(IsLink, link)
struct ShownLink : LinkDetail {
  IsLink thing{};
  std::optional<LatestRepair> repair;
  std::vector<Record> history;
};
DESCRIBE(ShownLink, (LinkDetail), (thing, repair, history))

struct Surroundings {
  std::vector<Link> links;
  std::vector<Incident> incidents;
};
DESCRIBE(Surroundings, (), (links, incidents))

struct DeviceDetail : Device, Surroundings {};
DESCRIBE(DeviceDetail, (Device, Surroundings), ())

WORDS(IsDevice, device)
struct ShownDevice : DeviceDetail {
  IsDevice thing{};
  std::vector<Event> events;
};
DESCRIBE(ShownDevice, (DeviceDetail), (thing, events))

WORDS(IsHost, host)
struct ShownHost : Surroundings {
  IsHost thing{};
  std::string name;
  std::vector<Device> devices;
  std::vector<Event> events;
  TextOrOmitted place;
};
DESCRIBE(ShownHost, (Surroundings), (thing, name, devices, events, place))

struct Milestone {
  Time time;
  std::string text;
};
DESCRIBE(Milestone, (), (time, text))

WORDS(IsIncident, incident)
// With `took`, it went to `owner`, who need not be the `user`.
WORDS(NoteAct, noted, took, released)
struct IncidentNote {
  Time time;
  std::string user;
  NoteAct act{};
  TextOrNull owner;
  TextOrNull text;
  bool by_owner = false;  // who took it, and was not handed it
};
DESCRIBE(IncidentNote, (), (time, user, act, owner, text, by_owner))

struct ShownIncident : Incident {
  IsIncident thing{};
  Names merged;
  std::vector<Milestone> timeline;
  std::vector<Link> bad_links;
  std::vector<IncidentNote> notes;
};
DESCRIBE(ShownIncident, (Incident), (thing, merged, timeline, bad_links, notes))

using Shown = std::variant<ShownLink, ShownDevice, ShownHost, ShownIncident>;

}  // namespace fabscope::api
