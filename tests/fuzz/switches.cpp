#include "fuzz/targets.h"
#include "probes/formats/files/reader.h"
#include "probes/snmp/reading.h"
#include "probes/snmp/walker.h"
#include "support/switch_lab.h"

namespace fabscope::test::fuzz {
namespace {

// Net-SNMP decodes the datagrams, so this starts from what it gives. Each binding takes four bytes: how its
// name differs from the one asked for, the part that is added, its type and its value.
void take_replies(std::string_view input) {
  const auto take = [&]() -> unsigned char {
    const std::string_view byte = input.substr(0, 1);
    input.remove_prefix(byte.size());
    return byte.empty() ? 0 : byte.front();
  };
  snmp::Walker walker({kValues<snmp::Table>.begin(), kValues<snmp::Table>.end()}, 16);
  while (!walker.is_done()) {
    const unsigned outcome = take();
    snmp::Reply reply{outcome < 250 ? snmp::Reply::Outcome::answered
                                    : static_cast<snmp::Reply::Outcome>(outcome % 5)};
    for (snmp::Oid name : walker.request().after) {
      const unsigned change = take();
      name.resize(name.size() - std::min<std::size_t>(change % 4, name.size()));
      name.append(change / 4 % 4, take());
      snmp::Binding& binding =
          reply.bindings.emplace_back(snmp::Binding{name, std::nullopt, input.empty() || change > 240});
      const unsigned type = take() % 4;
      if (type == 1) binding.value = std::int64_t{take()} - 2;
      if (type == 2) binding.value = std::uint64_t{take()} << change % 57;
      if (type == 3) binding.value = std::string(input.substr(0, take() % 20));
    }
    walker.take(std::move(reply));
  }
  use(ethernet::join_switches({snmp::read_switch(walker.walk(), "switch")}));
}

constexpr const char* kModules = R"(1.3.6.1.2.1.1.1.0|4|SONiC
1.3.6.1.2.1.47.1.1.1.1.2.50|4|Xcvr for Ethernet0
1.3.6.1.2.1.47.1.1.1.1.5.1|2|3
1.3.6.1.2.1.47.1.1.1.1.11.50|4|SN1
1.3.6.1.2.1.47.1.1.1.1.2.60|4|RX Power
1.3.6.1.2.1.47.1.1.1.1.4.60|2|50
1.3.6.1.2.1.47.1.3.2.1.2.50.0|6|1.3.6.1.2.1.2.2.1.1.1
1.3.6.1.2.1.99.1.1.1.1.60|2|6
1.3.6.1.2.1.99.1.1.1.2.60|2|8
1.3.6.1.2.1.99.1.1.1.3.60|2|4
1.3.6.1.2.1.99.1.1.1.4.60|2|5000
1.3.6.1.4.1.2636.3.60.1.1.1.1.5.2|2|-210
1.3.6.1.4.1.2636.3.60.1.2.1.1.6.2.0|2|-200
1.0.8802.1.1.2.1.4.2.1.3.0.101.1.1.4.192.0.2.1|2|2
)";

constexpr const char* kSnmpwalk = R"(.1.3.6.1.2.1.1.3.0 = Timeticks: (90000) 0:15:00.00
.1.3.6.1.2.1.2.2.1.2.7 = STRING: "Ethernet1
"
.1.3.6.1.2.1.2.2.1.6.7 = Hex-STRING: 00 53 00
00 01 07
iso.3.6.1.2.1.2.2.1.8.7 = INTEGER: up(1)
)";

}  // namespace

std::vector<Parser> switch_parsers() {
  std::string rows;
  for (int i = 0; i < 300; ++i)
    rows += {'\4', static_cast<char>(1 + i / 40), static_cast<char>(1 + i % 3), '\3'};
  return {{[](std::string_view input) { use(read_saved(input).snapshot); },
           {SwitchLab().walk("leaf1") + kModules, kSnmpwalk}},
          {take_replies, {rows}}};
}

}  // namespace fabscope::test::fuzz
