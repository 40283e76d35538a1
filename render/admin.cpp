#include "api/admin.h"

#include "base/text.h"
#include "render/printer.h"

namespace fabscope::render {

template <>
void write<Format::table>(const api::Page<api::Silence>& page, Printer& out) {
  if (page.items.empty()) out.line("No silences.");
  Table table({"ID", "STATE", "STARTS", "ENDS", "INCIDENTS", "SCOPE", "REASON", "BY"});
  for (const api::Silence& item : page.items)
    table.add(item.id, item.state, item.starts, item.ends, item.incidents.size(), item.scope, item.reason,
              item.user);
  out.table(table);
  if (!page.next.empty()) out.line("More with --cursor {}", page.next);
}

template <>
void write<Format::table>(const api::Silence& silence, Printer& out) {
  write<Format::table>(api::Page<api::Silence>{{silence}}, out);
}

template <>
void write<Format::table>(const api::Forgotten& forgotten, Printer& out) {
  out.line("{}; {} closed. Its history is kept.", forgotten.text,
           counted(forgotten.incidents.size(), "incident"));
}

template <>
void write<Format::table>(const api::Page<api::Setting>& page, Printer& out) {
  for (const api::Setting& setting : page.items) out.line("{} = {}", setting.key, setting.value);
  out.line("# The {} have their defaults.", page.items.empty() ? "retention and all thresholds" : "others");
}

template <>
void write<Format::table>(const api::Backup& backup, Printer& out) {
  out.line("Copied {} to {}, and checked it: {}", backup.db, backup.copy, counted(backup.bytes, "byte"));
}

template <>
void write<Format::table>(const api::Rewind& rewind, Printer& out) {
  if (!rewind.ahead)
    return out.line("Nothing to do: the history ends at {}, which is not in the future.", rewind.newest);
  out.line("The history {} at {}, {} after this machine's time of {}.", rewind.done ? "ended" : "ends",
           rewind.newest, format_duration(rewind.newest - rewind.now), rewind.now);
  out.line("{}",
           rewind.done
               ? "What lay in the future has been moved back, and now ends at the present."
               : "Nothing was changed. If this machine's time is right, add --yes to move that part back.");
}

}  // namespace fabscope::render
