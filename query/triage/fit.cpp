#include "query/triage/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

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

// All that bears on one host's verdict.
struct Belongings {
  std::string host;
  bool has_gpus = false;
  std::vector<const Link*> links;  // the worst first
  std::vector<const Incident*> incidents;
  std::vector<const Failure*> unaccounted;
  std::vector<const Source*> sources;  // of its agent
};

std::vector<Belongings> belongings_of(const View& view, const std::vector<std::string>& hosts) {
  using Owners = std::vector<Belongings*>;
  std::vector<Belongings> all = mapped(hosts, [](const std::string& host) { return Belongings{host}; });
  std::unordered_map<std::string, Owners> by_key;
  for (Belongings& own : all) {
    if (!own.host.empty()) by_key[host_key(own.host)].push_back(&own);
  }
  const auto owners_of = [&](std::string_view host) {
    const Owners* alike = value_at(by_key, host_key(host));
    Owners owners = alike ? *alike : Owners();
    std::erase_if(owners, [&](const Belongings* own) { return !is_same_host(own->host, host); });
    return owners;
  };
  const auto give = [](const Owners* owners, auto list, const auto* item) {
    if (!owners) return;
    for (Belongings* own : *owners) {
      if ((own->*list).empty() || (own->*list).back() != item) (own->*list).push_back(item);
    }
  };

  std::unordered_map<Interned, Owners> by_device;
  view.devices.for_each([&](const KnownDevice& device) {
    for (Belongings* own : owners_of(device.host)) {
      by_device[device.id].push_back(own);
      own->has_gpus |= device.kind == Kind::gpu;
    }
  });
  view.links.for_each([&](const Link& link) {
    give(value_at(by_device, link.wire.a.device), &Belongings::links, &link);
    if (link.wire.b) give(value_at(by_device, link.wire.b->device), &Belongings::links, &link);
  });
  view.sources.for_each([&](const Source& source) {
    for (const Failure& item : source.coverage.unaccounted)
      give(value_at(by_device, Interned(item.device)), &Belongings::unaccounted, &item);
    if (const std::size_t at = source.id.find('@'); at != std::string::npos) {
      for (Belongings* own : owners_of(source.id.substr(at + 1))) own->sources.push_back(&source);
    }
  });
  view.incidents.for_each([&](const Incident& incident) {
    if (incident.state != IncidentState::open) return;
    Owners owners = owners_of(view.reporter_of(incident.subject));
    for (const std::string& host : incident.hosts) append(owners, owners_of(host));
    give(&owners, &Belongings::incidents, &incident);
  });
  for (Belongings& own : all) sort_by(own.links, [](const Link* link) { return -gravity(link->status); });
  return all;
}

using Cables = std::unordered_set<const Link*>;

class Inspection {
 public:
  Inspection(const View& view, const Outages& outages, const Cables& stranded, const Belongings& own)
      : view_(view), outages_(outages), stranded_(stranded), own_(own) {}

  // `insisted`: the fabric was asked for by name, so that having none of it is no pass.
  void judge(Role part, const std::set<Fabric>& fabrics, bool insisted) {
    Ruling ruling;
    std::size_t count = 0;
    std::size_t mild = 0;
    for (const Link* link : own_.links) {
      if (!fabrics.contains(link->wire.fabric)) continue;
      ++count;
      note_age(*link);
      if (!own_.incidents.empty() && stranded_.contains(link))
        ruling.worsen(Fit::no,
                      render::link_text(to_api(view_, *link)) + " leads to a switch that is cut off");
      if (link->status == Status::healthy) continue;
      if (link->is_fit_for_jobs()) {
        ++mild;
        continue;
      }
      api::Link shape = to_api(view_, *link);
      if (const Incident* outage = outage_behind(*link)) ruling.worsen(Fit::no, outage->summary);
      ruling.worsen(link->status == Status::unknown && !outages_.explain(*link) ? Fit::unknown : Fit::no,
                    fmt::format("{} {}: {}", render::link_text(shape), predicate_of(link->status),
                                render::why_text(shape)));
      troubled_.push_back(std::move(shape));
    }
    for (const Failure* item : own_.unaccounted) {
      const bool is_of_gpu = view_.devices.find(item->device)->kind == Kind::gpu;
      if (part == (is_of_gpu ? Role::gpu_links : Role::network))
        ruling.worsen(item->code == "below_stated" ? Fit::no : Fit::unknown, item->text);
    }
    bool probed = false;
    for (const Fabric fabric : fabrics) {
      for (const Source* source : own_.sources) {
        if (source->id.substr(0, source->id.find('@')) != traits(fabric).host_probe) continue;
        probed = true;
        if (!source->coverage.complete)
          ruling.worsen(Fit::unknown, fmt::format("{} could not read everything; see coverage", source->id));
      }
    }
    // Unbridged cards have no links, and nor has a host in whose PCIe tree no GPU was found.
    const bool has_none = !insisted && part == Role::gpu_links && (own_.has_gpus ? probed : has_pcie());
    if (count == 0 && !has_none) ruling.worsen(Fit::unknown, "no source reports these links of " + own_.host);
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
    for (const Incident* incident : own_.incidents) {
      // Between its reboots, such a host's links are all healthy.
      if (incident->kind == IncidentKind::rebooting) whole_.worsen(Fit::no, incident->summary);
      if (incident->kind == IncidentKind::name_clash && whole_.fit != Fit::no)
        whole_ = {Fit::unknown, incident->summary};
    }
    if (whole_.fit == Fit::yes)
      whole_.reason = fmt::format("{} of {} healthy{}", counted(judged_ - mild_, "link"), own_.host,
                                  mild_ > 0 ? fmt::format(", and {} with mild errors", mild_) : "");
    using enum api::Verdict;
    return {.time = view_.time,
            .host = own_.host,
            .fit = whole_.fit,
            .verdict = whole_.fit == Fit::yes       ? ok
                       : whole_.fit == Fit::unknown ? warning
                                                    : critical,
            .reason = whole_.reason,
            .parts = std::move(parts_),
            .links = std::move(troubled_),
            .incidents = mapped(own_.incidents, &Incident::id),
            .dumped = {dumped_}};
  }

 private:
  // A link that is out of sight behind a dead switch says nothing of that by itself.
  const Incident* outage_behind(const Link& link) const {
    const auto is_it = [&](const Incident* incident) {
      return is_outage(incident->kind) && has_sorted(incident->links, link.id);
    };
    const auto* found = link.status == Status::unknown && outages_.explain(link)
                            ? first_where(own_.incidents, is_it)
                            : nullptr;
    return found ? *found : nullptr;
  }

  void note_age(const Link& link) {
    Time newest;
    for (const Interned& id : link.sources) {
      const Source* source = view_.sources.find(id);
      if (source && source->silent_after) return;
      if (source) newest = std::max(newest, source->time);
    }
    dumped_ = std::min(dumped_.value_or(newest), newest);
  }

  bool has_pcie() const {
    return std::ranges::any_of(own_.links,
                               [](const Link* link) { return link->wire.fabric == Fabric::pcie; });
  }

  const View& view_;
  const Outages& outages_;
  const Cables& stranded_;
  const Belongings& own_;
  Ruling whole_;
  std::optional<Time> dumped_;
  std::size_t judged_ = 0;
  std::size_t mild_ = 0;
  std::vector<api::PartFit> parts_;
  std::vector<api::Link> troubled_;
};

}  // namespace

std::vector<api::Fit> fit_of_each(const View& view, const std::vector<std::string>& hosts,
                                  const std::set<Fabric>& fabrics) {
  const std::vector<Belongings> all = belongings_of(view, hosts);
  const Outages outages(view);
  // This walks the whole fabric, which the prolog of a host that no incident touches need not wait for.
  const bool is_touched =
      std::ranges::any_of(all, [](const Belongings& own) { return !own.incidents.empty(); });
  const Cables stranded = is_touched ? stranded_cables(view) : Cables();
  std::map<Role, std::set<Fabric>> parts;
  for (const Fabric fabric : kValues<Fabric>) {
    if (fabrics.empty() || fabrics.contains(fabric)) parts[traits(fabric).role].insert(fabric);
  }
  return mapped(all, [&](const Belongings& own) {
    Inspection inspection(view, outages, stranded, own);
    for (const auto& [part, judged] : parts) inspection.judge(part, judged, !fabrics.empty());
    return inspection.conclude();
  });
}

api::Fit fit(const Parameters& asked) {
  const std::vector<std::string> hosts = the_hosts(asked.view(), asked.required("host"));
  if (host_keys({hosts.begin(), hosts.end()}).size() != 1)
    Parameters::reject("host", asked.text("host"), "one host; for many, use export drain");
  require_one_host(asked.text("host"), {hosts.begin(), hosts.end()});
  const std::string& fullest = fullest_name(hosts);
  const std::vector<std::string> spellings = the_hosts(asked.view(), fullest);
  require_one_host(fullest, {spellings.begin(), spellings.end()});
  return fit_of_each(asked.view(), {fullest}, asked.any_of<Fabric>("fabric")).front();
}

}  // namespace fabscope::query
