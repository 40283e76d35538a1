#pragma once

#include "api/status.h"
#include "api/triage.h"

namespace fabscope::api {

struct Unseen {
  Count unread = 0;
  Count not_monitored = 0;
  Count counters_unread = 0;
  Count saturated = 0;
  Count source_count = 0;
  std::vector<BriefSource> sources;
};
DESCRIBE(Unseen, (), (unread, not_monitored, counters_unread, saturated, source_count, sources))

struct Overview : Summary {
  std::map<Fabric, StatusCounts> fabrics;
  Unseen unseen;
  std::vector<BriefIncident> incidents;
  std::vector<Event> events;
  std::optional<Time> history_begins;
  std::optional<Time> at;
  Time now;
};
DESCRIBE(Overview, (Summary), (fabrics, unseen, incidents, events, history_begins, at, now))

struct Position {
  double x = 0;  // from 0 to 1
  double y = 0;  // the tier: 0 for hosts, 1 for leaves
};
DESCRIBE(Position, (), (x, y))

WORDS(NodeKind, host, switch_, adapter)
struct MapNode : Position {
  std::string id;
  std::string name;
  NodeKind kind{};
  TextOrOmitted
      short_name;  // "leaf1" of "MF0;leaf1:MQM8700/U1", and without the id that tells namesakes apart
};
DESCRIBE(MapNode, (Position), (id, name, kind, short_name))

struct Spoke {
  Count node = 0;
  Count hub = 0;
  Count links = 0;
  Count unread = 0;  // those of them whose status is unknown
  Number share;
};
DESCRIBE(Spoke, (), (node, hub, links, unread, share))

// The indexes of a link's two nodes, which are one if it lies inside a host or has no far end. Null if it is
// on none.
using NodePair = std::optional<std::vector<Count>>;

struct PlacedLink : Link {
  NodePair nodes;
};
DESCRIBE(PlacedLink, (Link), (nodes))

struct LitLink {
  std::string id;
  Status status{};
  NodePair nodes;
};
DESCRIBE(LitLink, (), (id, status, nodes))

// A cable as seen from the selected node.
struct MapCable : Hop {
  std::optional<Count> neighbour;  // null if the far end is not known
};
DESCRIBE(MapCable, (Hop), (neighbour))

struct MapSelection {
  Count node = 0;
  std::vector<MapCable> cables;
  TextOrOmitted place;
};
DESCRIBE(MapSelection, (), (node, cables, place))

struct FabricMap {
  std::vector<MapNode> nodes;
  std::vector<Position> hubs;
  std::vector<Spoke> spokes;
  Count amiss_count = 0;
  std::vector<PlacedLink> amiss;
  std::vector<LitLink> lit;
  std::optional<MapSelection> selected;
  std::optional<Path> path;
};
DESCRIBE(FabricMap, (), (nodes, hubs, spokes, amiss_count, amiss, lit, selected, path))

struct Hit {
  std::string kind;  // host, link, job, incident, or a device's kind
  std::string id;
  std::string name;
  bool exact = false;
  TextOrOmitted place;
};
DESCRIBE(Hit, (), (kind, id, name, exact, place))

struct Hits {
  Count count = 0;
  std::vector<Hit> items;
  TextOrNull next;
};
DESCRIBE(Hits, (), (count, items, next))

}  // namespace fabscope::api
