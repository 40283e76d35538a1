#pragma once

#include "api/fabric.h"

namespace fabscope::api {

// One direction of a link.
struct Flow {
  FarEnd from;
  FarEnd to;
  std::optional<Count> bytes;
  Number bytes_per_s;
  Number peak_bytes_per_s;
  Number share;
  Number packets_per_s;
  Number waits_per_s;
  Number wait_share;
  Number pauses_per_s;
  Number discards_per_s;
  Number cnps_per_s;
  bool at_least = false;
  Number covered_s;
};
DESCRIBE(Flow, (),
         (from, to, bytes, bytes_per_s, peak_bytes_per_s, share, packets_per_s, waits_per_s, wait_share,
          pauses_per_s, discards_per_s, cnps_per_s, at_least, covered_s))

// A port that counts traffic and makes no link has no `id` and no `since`.
struct BusyLink : LinkEnds, LinkVerdict, Flow {
  TextOrNull id;
  std::optional<Time> since;
  Flow back;
};
DESCRIBE(BusyLink, (LinkEnds, LinkVerdict, Flow), (id, since, back))

struct TrafficWindow : Period {
  Count unread_links = 0;
  Count waits_unread_links = 0;
  Count pauses_unread_links = 0;  // those of them that are Ethernet
};
DESCRIBE(TrafficWindow, (Period), (unread_links, waits_unread_links, pauses_unread_links))

struct Top : TrafficWindow {
  std::vector<BusyLink> items;
  std::vector<BusyLink> congested;
  TextOrNull next;
};
DESCRIBE(Top, (TrafficWindow), (items, congested, next))

struct Lane : Flow {
  TextOrNull link;
  Status status{};
};
DESCRIBE(Lane, (Flow), (link, status))

WORDS(QueueCause, receiver, full, switch_, discards, unknown)
struct Queue : Lane {
  QueueCause cause{};
  std::string text;
  Count waiting_count = 0;
  std::vector<Lane> waiting;
  Names hosts;
};
DESCRIBE(Queue, (Lane), (cause, text, waiting_count, waiting, hosts))

struct Congestion : TrafficWindow {
  Count count = 0;
  Count read_links = 0;
  std::string basis;
  std::vector<Queue> items;
  TextOrNull next;
};
DESCRIBE(Congestion, (TrafficWindow), (count, read_links, basis, items, next))

struct Point {
  Time time;
  std::optional<Count> amount;
  Number rate;
  Number peak;
  Number share;
  Omitted<bool> at_least;
};
DESCRIBE(Point, (), (time, amount, rate, peak, share, at_least))

struct SeriesGap {
  Time from;
  Time to;
  std::optional<Count> amount;  // known where the counter ran on unread
};
DESCRIBE(SeriesGap, (), (from, to, amount))

struct Series {
  LinkEnd end;
  Counter counter{};
  TextOrNull source;
  std::optional<Count> total;
  bool at_least = false;
  Number mean;
  Number peak;
  Number share;
  std::vector<SeriesGap> gaps;
  std::vector<Point> points;
};
DESCRIBE(Series, (), (end, counter, source, total, at_least, mean, peak, share, gaps, points))

WORDS(SeriesStore, history, remote)
struct CounterHistory : Period {
  TextOrNull link;
  double step_s = 0;
  SeriesStore store{};
  TextOrNull warning;
  std::vector<Series> items;
  TextOrNull next;
};
DESCRIBE(CounterHistory, (Period), (link, step_s, store, warning, items, next))

}  // namespace fabscope::api
