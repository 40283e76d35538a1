#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "graph/text.h"
#include "health/staleness.h"
#include "query/lookup.h"
#include "query/network.h"
#include "query/render/cells.h"
#include "query/shapes.h"
#include "query/story.h"
#include "query/triage/answers.h"

namespace fabscope::query {
namespace {

// From the best to the worst.
enum class Fit : std::uint8_t { yes, unknown, no };
constexpr auto names(Fit) { return std::to_array<std::string_view>({"yes", "unknown", "no"}); }

struct Ruling {
  Fit fit = Fit::yes;
  std::string reason;

  void worsen(Fit to, std::string why) {
    if (to > fit) *this = {to, std::move(why)};
  }
};

struct Part {
  std::string_view name;
  std::vector<Fabric> fabrics;
  std::vector<std::string_view> probes;  // those that read it on the host
};

const std::vector<Part>& parts() {
  using enum Fabric;
  static const std::vector<Part> kParts{
      {"network", {infiniband, ethernet}, {"rdma", "ethernet"}},
      {"gpu_links", {nvlink, xelink, xgmi}, {"nvml", "level-zero", "amdgpu"}},
      {"pcie", {pcie}, {"pcie"}}};
  return kParts;
}

class Inspection {
 public:
  Inspection(const View& view, std::string host) : view_(view), outages_(view), host_(std::move(host)) {
    std::set<std::string_view> own;
    for (const KnownDevice* device : devices_of_host(view, host_)) {
      own.insert(device->id);
      has_gpus_ |= device->kind == Kind::gpu;
    }
    view.links.for_each([&](const Link& link) {
      if (own.contains(link.wire.a.device) || (link.wire.b && own.contains(link.wire.b->device)))
        links_.push_back(&link);
    });
    std::stable_sort(links_.begin(), links_.end(),
                     [](const Link* a, const Link* b) { return gravity(a->status) > gravity(b->status); });
    view.incidents.for_each([&](const Incident& incident) {
      if (incident.state == IncidentState::open &&
          (reporter_of(incident.subject) == host_ ||
           std::binary_search(incident.hosts.begin(), incident.hosts.end(), host_)))
        incidents_.push_back(&incident);
    });
    // This walks the whole fabric, which the prolog of a host that no incident touches need not wait for.
    if (!incidents_.empty()) stranded_ = stranded_cables(view);
  }

  // `insisted`: the fabric was asked for by name, so that having none of it is no pass.
  Json judge(const Part& part, bool insisted) {
    Ruling ruling;
    std::size_t count = 0;
    for (const Link* link : links_) {
      if (std::count(part.fabrics.begin(), part.fabrics.end(), link->wire.fabric) == 0) continue;
      ++count;
      if (stranded_.contains(link))
        ruling.worsen(Fit::no, link_text(link_json(view_, *link)) + " leads to a switch that is cut off");
      if (link->status == Status::healthy) continue;
      Json shape = link_json(view_, *link);
      ruling.worsen(link->status == Status::unknown && !outages_.explain(*link) ? Fit::unknown : Fit::no,
                    fmt::format("{} is {}: {}", link_text(shape), name_of(link->status), why_text(shape)));
      troubled_.push_back(std::move(shape));
    }
    bool probed = false;
    for (const std::string_view probe : part.probes) {
      const Source* source = view_.sources.find(fmt::format("{}@{}", probe, host_));
      probed |= source != nullptr;
      if (source && !source->coverage.complete)
        ruling.worsen(Fit::unknown, fmt::format("{} could not read everything; see coverage", source->id));
    }
    // Unbridged cards have no links, and nor has a host in whose PCIe tree no GPU was found.
    const bool has_none = !insisted && part.name == "gpu_links" && (has_gpus_ ? probed : has_pcie());
    if (count == 0 && !has_none) ruling.worsen(Fit::unknown, "no source reports these links of " + host_);
    if (ruling.fit == Fit::yes) ruling.reason = count == 0 ? "it has none" : "all healthy";
    whole_.worsen(ruling.fit, fmt::format("{}: {}", part.name, ruling.reason));
    judged_ += count;
    return {{"part", part.name}, {"fit", name_of(ruling.fit)}, {"links", count}, {"reason", ruling.reason}};
  }

  Json conclude(Json parts) {
    Json incidents = Json::array();
    for (const Incident* incident : incidents_) {
      incidents.push_back(incident->id);
      // Between its reboots, such a host's links are all healthy.
      if (incident->kind == "rebooting") whole_.worsen(Fit::no, incident->summary);
    }
    if (whole_.fit == Fit::yes)
      whole_.reason = fmt::format("{} of {} healthy", counted(judged_, "link"), host_);
    return {{"time", format_time(view_.time)},
            {"host", host_},
            {"fit", name_of(whole_.fit)},
            {"verdict", whole_.fit == Fit::yes       ? "ok"
                        : whole_.fit == Fit::unknown ? "warning"
                                                     : "critical"},
            {"reason", whole_.reason},
            {"parts", std::move(parts)},
            {"links", std::move(troubled_)},
            {"incidents", std::move(incidents)}};
  }

 private:
  bool has_pcie() const {
    return std::any_of(links_.begin(), links_.end(),
                       [](const Link* link) { return link->wire.fabric == Fabric::pcie; });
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
  Json troubled_ = Json::array();
};

}  // namespace

Json fit(const Parameters& asked) {
  const std::vector<std::string> hosts = the_hosts(asked.view(), asked.required("host"));
  if (hosts.size() != 1)
    Parameters::reject("host", asked.text("host"), "one host; for many, use export drain");
  const std::set<Fabric> wanted = asked.any_of<Fabric>("fabric");
  Inspection inspection(asked.view(), hosts.front());
  Json judged = Json::array();
  for (Part part : parts()) {
    std::erase_if(part.fabrics, [&](Fabric fabric) { return !wanted.empty() && !wanted.contains(fabric); });
    if (!part.fabrics.empty()) judged.push_back(inspection.judge(part, !wanted.empty()));
  }
  return inspection.conclude(std::move(judged));
}

}  // namespace fabscope::query
