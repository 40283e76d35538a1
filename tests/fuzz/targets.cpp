#include "fuzz/targets.h"

#include "base/error.h"
#include "health/engine.h"
#include "probes/formats/snapshot/json.h"
#include "support/shell.h"

namespace fabscope::test::fuzz {

bool Target::run(std::string_view input) const {
  if (input.empty()) return false;
  try {
    parsers[static_cast<unsigned char>(input.front()) % parsers.size()].run(input.substr(1));
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::vector<std::string> Target::seeds() const {
  std::vector<std::string> all;
  for (std::size_t i = 0; i < parsers.size(); ++i) {
    for (const std::string& seed : parsers[i].seeds) all.push_back(static_cast<char>(i) + seed);
  }
  return all;
}

std::vector<Target> targets() {
  return {{"dumps", dump_parsers()},     {"documents", document_parsers()}, {"datagrams", datagram_parsers()},
          {"host", host_parsers()},      {"stored", stored_parsers()},      {"requests", request_parsers()},
          {"switches", switch_parsers()}};
}

void use(Snapshot snapshot) {
  Engine engine({});
  engine.apply(snapshot);
  snapshot.time += std::chrono::seconds{30};
  engine.apply(snapshot);
  to_snapshot_json(std::move(snapshot));
}

}  // namespace fabscope::test::fuzz
