#pragma once

#include "api/ports.h"
#include "api/show.h"
#include "render/printer.h"

// What several results show alike.

namespace fabscope::render {

void write_links(std::span<const api::Link* const> links, Printer& out);

// By the name and the port of its first end, with port 9 before port 10.
inline auto place_of(const api::Link& link) {
  return std::tuple(link.a.name, link.a.port.size(), link.a.port);
}

template <class Item>
std::vector<const Item*> pointers_to(const std::vector<Item>& items) {
  std::vector<const Item*> pointers;
  for (const Item& item : items) pointers.push_back(&item);
  return pointers;
}

// A few lines for each. Above a list of links, an incident of one open link would only repeat its row.
void write_incident_notes(const std::vector<api::Incident>& incidents, bool with_single_links, Printer& out);

void write_events(const std::vector<api::Event>& newest_first, Printer& out);

void write_records(Fabric fabric, const std::vector<api::Record>& newest_first, Printer& out);

void write_links_csv(std::span<const api::Link* const> links, Printer& out);

}  // namespace fabscope::render
