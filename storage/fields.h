#pragma once

#include <tuple>

#include "health/memory.h"
#include "health/traffic/account.h"
#include "health/view.h"
#include "health/wear/levels.h"

// The members of each stored struct, with their protobuf field numbers. Those are in users' databases: a new
// member takes a higher number than any that the struct ever had, and a gap is never filled.

namespace fabscope::storage {

template <class T>
inline constexpr std::tuple<> kFields{};
template <class T, class Member>
struct Field {
  std::uint32_t tag;
  Member T::*member;
};
template <class T, class Member>
Field(int, Member T::*) -> Field<T, Member>;

template <>
inline constexpr std::tuple kFields<Rate>{Field{1, &Rate::width}, Field{2, &Rate::lane_gbps}};
template <>
inline constexpr std::tuple kFields<PortRef>{Field{1, &PortRef::device}, Field{2, &PortRef::port}};
template <>
inline constexpr std::tuple kFields<Gauge>{Field{1, &Gauge::name}, Field{2, &Gauge::value}};
template <>
inline constexpr std::tuple kFields<Detail>{Field{1, &Detail::name}, Field{2, &Detail::value}};
template <>
inline constexpr std::tuple kFields<Failure>{Field{1, &Failure::code}, Field{2, &Failure::text},
                                             Field{3, &Failure::device}, Field{4, &Failure::port}};
template <>
inline constexpr std::tuple kFields<Module>{
    Field{1, &Module::medium}, Field{2, &Module::vendor},   Field{3, &Module::part},
    Field{4, &Module::serial}, Field{5, &Module::length_m}, Field{6, &Module::temperature_c},
    Field{7, &Module::rx_dbm}, Field{8, &Module::tx_dbm},   Field{9, &Module::corrected_symbols}};
template <>
inline constexpr std::tuple kFields<Port>{
    Field{1, &Port::fabric},           Field{2, &Port::port},          Field{3, &Port::state},
    Field{4, &Port::remote},           Field{5, &Port::label},         Field{6, &Port::rate},
    Field{7, &Port::tx_rate},          Field{8, &Port::enabled},       Field{9, &Port::supported},
    Field{10, &Port::speed},           Field{11, &Port::counters},     Field{12, &Port::recent_rises},
    Field{13, &Port::counters_unread}, Field{14, &Port::expected},     Field{15, &Port::idle},
    Field{16, &Port::driver_status},   Field{17, &Port::driver_flags}, Field{18, &Port::gauges},
    Field{19, &Port::sampled_at},      Field{20, &Port::details},      Field{21, &Port::clock_us},
    Field{22, &Port::module},          Field{23, &Port::lid},          Field{24, &Port::fec_bins}};
template <>
inline constexpr std::tuple kFields<Placement>{Field{1, &Placement::domain}, Field{2, &Placement::chassis},
                                               Field{3, &Placement::slot}, Field{4, &Placement::tray}};
template <>
inline constexpr std::tuple kFields<LogEvent>{Field{1, &LogEvent::age},      Field{2, &LogEvent::kind},
                                              Field{3, &LogEvent::severity}, Field{4, &LogEvent::may_echo},
                                              Field{5, &LogEvent::device},   Field{6, &LogEvent::port},
                                              Field{7, &LogEvent::text}};
template <>
inline constexpr std::tuple kFields<Device>{Field{1, &Device::id},      Field{2, &Device::kind},
                                            Field{3, &Device::name},    Field{4, &Device::host},
                                            Field{5, &Device::model},   Field{6, &Device::vendor},
                                            Field{7, &Device::aliases}, Field{8, &Device::ports},
                                            Field{9, &Device::details}, Field{10, &Device::placement}};
template <>
inline constexpr std::tuple kFields<Manager>{Field{1, &Manager::port}, Field{2, &Manager::state},
                                             Field{3, &Manager::priority}, Field{4, &Manager::activity},
                                             Field{5, &Manager::active_at}};
template <>
inline constexpr std::tuple kFields<Subnet>{Field{1, &Subnet::seen_from}, Field{2, &Subnet::managers}};
template <>
inline constexpr std::tuple kFields<Snapshot>{
    Field{1, &Snapshot::source},           Field{2, &Snapshot::time},
    Field{3, &Snapshot::interval},         Field{4, &Snapshot::complete},
    Field{5, &Snapshot::lists_down_ports}, Field{6, &Snapshot::simulated},
    Field{7, &Snapshot::boot_id},          Field{8, &Snapshot::uptime},
    Field{9, &Snapshot::seen_from},        Field{10, &Snapshot::failures},
    Field{11, &Snapshot::devices},         Field{12, &Snapshot::host},
    Field{13, &Snapshot::subnets},         Field{14, &Snapshot::events},
    Field{15, &Snapshot::partial},         Field{16, &Snapshot::logged}};
template <>
inline constexpr std::tuple kFields<Wire>{Field{1, &Wire::fabric}, Field{2, &Wire::a}, Field{3, &Wire::b}};

template <>
inline constexpr std::tuple kFields<Finding>{Field{1, &Finding::code}, Field{2, &Finding::text},
                                             Field{3, &Finding::end}, Field{4, &Finding::counter}};
template <>
inline constexpr std::tuple kFields<KnownDevice>{
    Field{1, &KnownDevice::id},        Field{2, &KnownDevice::kind},
    Field{3, &KnownDevice::name},      Field{4, &KnownDevice::host},
    Field{5, &KnownDevice::model},     Field{6, &KnownDevice::vendor},
    Field{7, &KnownDevice::aliases},   Field{8, &KnownDevice::seen},
    Field{9, &KnownDevice::details},   Field{10, &KnownDevice::has_namesake},
    Field{11, &KnownDevice::placement}};
template <>
inline constexpr std::tuple kFields<Fitted>{Field{1, &Fitted::end},      Field{2, &Fitted::time},
                                            Field{3, &Fitted::module},   Field{4, &Fitted::former_serial},
                                            Field{5, &Fitted::replaced}, Field{6, &Fitted::found_late}};
template <>
inline constexpr std::tuple kFields<Link>{
    Field{1, &Link::id},       Field{2, &Link::wire},          Field{3, &Link::labels},
    Field{4, &Link::sources},  Field{5, &Link::state},         Field{6, &Link::rate},
    Field{7, &Link::speed},    Field{8, &Link::expected_gbps}, Field{9, &Link::status},
    Field{10, &Link::since},   Field{11, &Link::reasons},      Field{12, &Link::notes},
    Field{13, &Link::modules}, Field{14, &Link::revised}};
template <>
inline constexpr std::tuple kFields<Milestone>{Field{1, &Milestone::time}, Field{2, &Milestone::text}};
template <>
inline constexpr std::tuple kFields<Peak>{Field{1, &Peak::links},   Field{2, &Peak::severity},
                                          Field{3, &Peak::cut_off}, Field{4, &Peak::summary},
                                          Field{5, &Peak::action},  Field{6, &Peak::remedy}};
template <>
inline constexpr std::tuple kFields<Member>{Field{1, &Member::id}, Field{2, &Member::name},
                                            Field{3, &Member::is_switch}, Field{4, &Member::back}};
template <>
inline constexpr std::tuple kFields<Incident>{
    Field{1, &Incident::id},         Field{2, &Incident::kind},
    Field{3, &Incident::subject},    Field{4, &Incident::state},
    Field{5, &Incident::opened},     Field{6, &Incident::recovered},
    Field{7, &Incident::fabric},     Field{8, &Incident::links},
    Field{9, &Incident::hosts},      Field{10, &Incident::summary},
    Field{11, &Incident::action},    Field{12, &Incident::cut_off},
    Field{13, &Incident::severity},  Field{14, &Incident::gpus},
    Field{15, &Incident::remedy},    Field{16, &Incident::timeline},
    Field{17, &Incident::still_bad}, Field{18, &Incident::rebooted},
    Field{19, &Incident::reopened},  Field{20, &Incident::peak},
    Field{21, &Incident::merged},    Field{22, &Incident::in_hindsight},
    Field{23, &Incident::members}};
template <>
inline constexpr std::tuple kFields<Management>{
    Field{1, &Management::subnet},   Field{2, &Management::is_read},    Field{3, &Management::amiss_since},
    Field{4, &Management::is_fault}, Field{5, &Management::is_stalled}, Field{6, &Management::last_master}};
template <>
inline constexpr std::tuple kFields<Coverage>{
    Field{1, &Coverage::complete},        Field{2, &Coverage::blind},
    Field{3, &Coverage::simulated},       Field{4, &Coverage::devices},
    Field{5, &Coverage::ports_up},        Field{6, &Coverage::ports_with_counters},
    Field{7, &Coverage::ports_saturated}, Field{8, &Coverage::seen_from},
    Field{9, &Coverage::failure_count},   Field{10, &Coverage::failures},
    Field{11, &Coverage::saturated},      Field{12, &Coverage::unaccounted},
    Field{13, &Coverage::subnets},        Field{14, &Coverage::events},
    Field{15, &Coverage::is_of_ethernet}};

template <>
inline constexpr std::tuple kFields<Rise>{Field{1, &Rise::from},    Field{2, &Rise::time},
                                          Field{3, &Rise::source},  Field{4, &Rise::end},
                                          Field{5, &Rise::counter}, Field{6, &Rise::amount}};
template <>
inline constexpr std::tuple kFields<Witness>{Field{1, &Witness::source}, Field{2, &Witness::end}};
template <>
inline constexpr std::tuple kFields<Outage>{Field{1, &Outage::time}, Field{2, &Outage::ended},
                                            Field{3, &Outage::excused}, Field{4, &Outage::counted_by},
                                            Field{5, &Outage::end_is_guessed}};
template <>
inline constexpr std::tuple kFields<CounterMark>{
    Field{1, &CounterMark::time}, Field{2, &CounterMark::witness}, Field{3, &CounterMark::counter},
    Field{4, &CounterMark::value}};
template <>
inline constexpr std::tuple kFields<PeerFinding>{
    Field{1, &PeerFinding::source}, Field{2, &PeerFinding::rate}, Field{3, &PeerFinding::usual},
    Field{4, &PeerFinding::parallel}, Field{5, &PeerFinding::of_capability}};
template <>
inline constexpr std::tuple kFields<Plane>{Field{1, &Plane::cable}, Field{2, &Plane::working},
                                           Field{3, &Plane::known}, Field{4, &Plane::whole}};
template <>
inline constexpr std::tuple kFields<Move>{Field{1, &Move::time}, Field{2, &Move::from}};
template <>
inline constexpr std::tuple kFields<HeldNote>{Field{1, &HeldNote::note}, Field{2, &HeldNote::until}};
template <>
inline constexpr std::tuple kFields<Onset>{Field{1, &Onset::time}, Field{2, &Onset::well_at}};
template <>
inline constexpr std::tuple kFields<Intervention>{
    Field{1, &Intervention::time}, Field{2, &Intervention::verb},  Field{3, &Intervention::end},
    Field{4, &Intervention::user}, Field{5, &Intervention::wiped}, Field{6, &Intervention::seen_by}};
template <>
inline constexpr std::tuple kFields<Backlog>{Field{1, &Backlog::link}, Field{2, &Backlog::until},
                                             Field{3, &Backlog::incident}};
template <>
inline constexpr std::tuple kFields<Repair>{
    Field{1, &Repair::time},     Field{2, &Repair::trouble},     Field{3, &Repair::new_link},
    Field{4, &Repair::relapsed}, Field{5, &Repair::relapse},     Field{6, &Repair::downs},
    Field{7, &Repair::errors},   Field{8, &Repair::with_reboot}, Field{9, &Repair::of_fault}};
template <>
inline constexpr std::tuple kFields<Condition>{
    Field{1, &Condition::state},      Field{2, &Condition::status},      Field{3, &Condition::slow_gbps},
    Field{4, &Condition::has_errors}, Field{5, &Condition::is_inactive}, Field{6, &Condition::has_rebooted},
    Field{7, &Condition::why}};
template <>
inline constexpr std::tuple kFields<SourceErrors>{Field{1, &SourceErrors::source},
                                                  Field{2, &SourceErrors::count}};
template <>
inline constexpr std::tuple kFields<RepairLog>{
    Field{1, &RepairLog::seen},        Field{2, &RepairLog::trouble},  Field{3, &RepairLog::was_sound},
    Field{4, &RepairLog::was_slow},    Field{5, &RepairLog::was_dark}, Field{6, &RepairLog::down_since},
    Field{7, &RepairLog::last_return}, Field{8, &RepairLog::errors},   Field{9, &RepairLog::repairs}};
template <>
inline constexpr std::tuple kFields<Spot>{Field{1, &Spot::source}, Field{2, &Spot::time},
                                          Field{3, &Spot::end}, Field{4, &Spot::port}};
template <>
inline constexpr std::tuple kFields<Logged>{Field{1, &Logged::time},          Field{2, &Logged::end},
                                            Field{3, &Logged::kind},          Field{4, &Logged::severity},
                                            Field{5, &Logged::may_echo},      Field{6, &Logged::text},
                                            Field{7, &Logged::has_recovered}, Field{8, &Logged::echoes}};
template <>
inline constexpr std::tuple kFields<LinkMemory>{
    Field{1, &LinkMemory::last_read},      Field{2, &LinkMemory::last_read_since},
    Field{3, &LinkMemory::best},           Field{4, &LinkMemory::accepted},
    Field{5, &LinkMemory::outages},        Field{6, &LinkMemory::rises},
    Field{7, &LinkMemory::flapping_since}, Field{8, &LinkMemory::pinned},
    Field{9, &LinkMemory::first_totals},   Field{10, &LinkMemory::below_peers},
    Field{11, &LinkMemory::held_notes},    Field{12, &LinkMemory::onset},
    Field{15, &LinkMemory::interventions}, Field{16, &LinkMemory::backlog},
    Field{17, &LinkMemory::repair_log},    Field{18, &LinkMemory::plane},
    Field{19, &LinkMemory::move},          Field{20, &LinkMemory::spot},
    Field{21, &LinkMemory::logged},        Field{22, &LinkMemory::also_hears}};
template <>
inline constexpr std::tuple kFields<Unit>{
    Field{1, &Unit::away_since}, Field{2, &Unit::back_at},         Field{3, &Unit::reboots},
    Field{4, &Unit::signs},      Field{5, &Unit::boot_id},         Field{6, &Unit::fabric},
    Field{7, &Unit::boot_seen},  Field{8, &Unit::former_boot_ids}, Field{9, &Unit::clashes_until}};
template <>
inline constexpr std::tuple kFields<Trusted>{Field{1, &Trusted::counters}, Field{2, &Trusted::time},
                                             Field{3, &Trusted::doubted}};
template <>
inline constexpr std::tuple kFields<Baseline>{Field{1, &Baseline::fabric},  Field{2, &Baseline::port},
                                              Field{3, &Baseline::time},    Field{4, &Baseline::counters},
                                              Field{5, &Baseline::read_at}, Field{6, &Baseline::trusted}};

template <>
inline constexpr std::tuple kFields<Volume>{Field{1, &Volume::bytes},    Field{2, &Volume::covered},
                                            Field{3, &Volume::least},    Field{4, &Volume::peak},
                                            Field{5, &Volume::at_least}, Field{6, &Volume::mean},
                                            Field{7, &Volume::whole},    Field{8, &Volume::estimated}};
template <>
inline constexpr std::tuple kFields<Tally>{Field{1, &Tally::scope}, Field{2, &Tally::name},
                                           Field{3, &Tally::tx}, Field{4, &Tally::rx}};
template <>
inline constexpr std::tuple kFields<Account>{Field{1, &Account::tallies}};

template <>
inline constexpr std::tuple kFields<wear::Levels>{
    Field{1, &wear::Levels::time}, Field{2, &wear::Levels::rates}, Field{3, &wear::Levels::fec_bins},
    Field{4, &wear::Levels::module}};

}  // namespace fabscope::storage
