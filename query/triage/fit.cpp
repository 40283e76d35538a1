#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"
#include "query/link_history.h"
#include "query/lookup.h"
#include "query/network.h"
#include "query/results.h"
#include "query/triage/answers.h"

namespace fabscope::query {
namespace {

using Fit = api::Fitness;

struct Ruling {
  Fit fit = Fit::yes;
  std::string reason;

  void worsen(Fit to, std::string why) {
    if (to > fit) *this = {to, std::move(why)};
  }
};

class Inspection {
 public:
  Inspection(const View& view, std::string host) : view_(view), outages_(view), host_(std::move(host)) {
    std::set<std::string_view> own;
    for (const KnownDevice* device : devices_of_host(view, host_)) {
      own.insert(device->id);
      has_gpus_ |= device->kind == Kind::gpu;
    }
    links_ = all_where(view.links, [&](const Link& link) {
      return own.contains(link.wire.a.device) || (link.wire.b && own.contains(link.wire.b->device));
    });
    sort_by(links_, [](const Link* link) { return -gravity(link->status); });
    view.sources.for_each([&](const Source& source) {
      for (const Failure& item : source.coverage.unaccounted) {
        if (own.contains(item.device)) unaccounted_.push_back(&item);
      }
    });
    const auto is_own = [&](const std::string& name) { return is_same_host(name, host_); };
    incidents_ = all_where(view.incidents, [&](const Incident& incident) {
      return incident.state == IncidentState::open &&
             (is_own(view.reporter_of(incident.subject)) || std::ranges::any_of(incident.hosts, is_own));
    });
    // This walks the whole fabric, which the prolog of a host that no incident touches need not wait for.
    if (!incidents_.empty()) stranded_ = stranded_cables(view);
  }

  // `insisted`: the fabric was asked for by name, so that having none of it is no pass.
  void judge(Role part, const std::set<Fabric>& fabrics, bool insisted) {
    Ruling ruling;
    std::size_t count = 0;
    std::size_t mild = 0;
    for (const Link* link : links_) {
      if (!fabrics.contains(link->wire.fabric)) continue;
      ++count;
      if (stranded_.contains(link))
        ruling.worsen(Fit::no,
                      render::link_text(to_api(view_, *link)) + " leads to a switch that is cut off");
      if (link->status == Status::healthy) continue;
      if (link->is_fit_for_jobs()) {
        ++mild;
        continue;
      }
      api::Link shape = to_api(view_, *link);
      ruling.worsen(link->status == Status::unknown && !outages_.explain(*link) ? Fit::unknown : Fit::no,
                    fmt::format("{} {}: {}", render::link_text(shape), predicate_of(link->status),
                                render::why_text(shape)));
      troubled_.push_back(std::move(shape));
    }
    for (const Failure* item : unaccounted_) {
      const bool is_of_gpu = view_.devices.find(item->device)->kind == Kind::gpu;
      if (part == (is_of_gpu ? Role::gpu_links : Role::network))
        ruling.worsen(item->code == "below_stated" ? Fit::no : Fit::unknown, item->text);
    }
    bool probed = false;
    for (const Fabric fabric : kValues<Fabric>) {
      if (traits(fabric).role != part) continue;
      const Source* source = view_.sources.find(fmt::format("{}@{}", traits(fabric).host_probe, host_));
      probed |= source != nullptr;
      if (source && !source->coverage.complete)
        ruling.worsen(Fit::unknown, fmt::format("{} could not read everything; see coverage", source->id));
    }
    // Unbridged cards have no links, and nor has a host in whose PCIe tree no GPU was found.
    const bool has_none = !insisted && part == Role::gpu_links && (has_gpus_ ? probed : has_pcie());
    if (count == 0 && !has_none) ruling.worsen(Fit::unknown, "no source reports these links of " + host_);
    if (ruling.fit == Fit::yes)
      ruling.reason = count == 0  ? "it has none"
                      : mild == 0 ? "all healthy"
                                  : "healthy, but for mild errors on " + counted(mild, "link");
    mild_ += mild;
    whole_.worsen(ruling.fit, fmt::format("{}: {}", name_of(part), ruling.reason));
    judged_ += count;
    parts_.push_back({part, ruling.fit, count, ruling.reason});
  }

  api::Fit conclude() {
    for (const Incident* incident : incidents_) {
      // Between its reboots, such a host's links are all healthy.
      if (incident->kind == IncidentKind::rebooting) whole_.worsen(Fit::no, incident->summary);
      if (incident->kind == IncidentKind::name_clash && whole_.fit != Fit::no)
        whole_ = {Fit::unknown, incident->summary};
    }
    if (whole_.fit == Fit::yes)
      whole_.reason = fmt::format("{} of {} healthy{}", counted(judged_ - mild_, "link"), host_,
                                  mild_ > 0 ? fmt::format(", and {} with mild errors", mild_) : "");
    using enum api::Verdict;
    return {.time = view_.time,
            .host = host_,
            .fit = whole_.fit,
            .verdict = whole_.fit == Fit::yes       ? ok
                       : whole_.fit == Fit::unknown ? warning
                                                    : critical,
            .reason = whole_.reason,
            .parts = std::move(parts_),
            .links = std::move(troubled_),
            .incidents = mapped(incidents_, &Incident::id)};
  }

 private:
  bool has_pcie() const {
    return std::ranges::any_of(links_, [](const Link* link) { return link->wire.fabric == Fabric::pcie; });
  }

  const View& view_;
  Outages outages_;
  std::unordered_set<const Link*> stranded_;
  std::string host_;
  bool has_gpus_ = false;
  std::vector<const Link*> links_;  // the worst first
  std::vector<const Incident*> incidents_;
  Ruling whole_;
  std::size_t judged_ = 0;
  std::size_t mild_ = 0;
  std::vector<const Failure*> unaccounted_;
  std::vector<api::PartFit> parts_;
  std::vector<api::Link> troubled_;
};

}  // namespace

api::Fit fit(const Parameters& asked) {
  const std::vector<std::string> hosts = the_hosts(asked.view(), asked.required("host"));
  if (host_keys({hosts.begin(), hosts.end()}).size() != 1)
    Parameters::reject("host", asked.text("host"), "one host; for many, use export drain");
  require_one_host(asked.text("host"), {hosts.begin(), hosts.end()});
  const std::set<Fabric> wanted = asked.any_of<Fabric>("fabric");
  Inspection inspection(asked.view(), hosts.front());
  std::map<Role, std::set<Fabric>> parts;
  for (const Fabric fabric : kValues<Fabric>) {
    if (wanted.empty() || wanted.contains(fabric)) parts[traits(fabric).role].insert(fabric);
  }
  for (const auto& [part, fabrics] : parts) inspection.judge(part, fabrics, !wanted.empty());
  return inspection.conclude();
}

}  // namespace fabscope::query
