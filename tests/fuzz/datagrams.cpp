#include <algorithm>

#include "fuzz/targets.h"
#include "probes/infiniband/probe.h"
#include "support/scripted_fabric.h"

namespace fabscope::test::fuzz {
namespace {

using namespace infiniband;

// Each three bytes of the script let some replies pass, and then flip bits in one byte of the next.
class Garbler : public Transport {
 public:
  Garbler(std::unique_ptr<Transport> wire, std::string_view& script)
      : wire_(std::move(wire)), script_(script) {}

  bool send(const Mad& request, const Address& address, Duration timeout) override {
    try {
      return wire_->send(request, address, timeout);
    } catch (const std::exception&) {
      return false;  // of a port that only a garbled reply spoke of
    }
  }

  std::optional<Received> receive(Duration wait) override {
    std::optional<Received> received = wire_->receive(wait);
    for (; received && script_.size() >= 3 && passed_ >= byte(0) % 64; script_.remove_prefix(3)) {
      received->mad.at(byte(1)) ^= byte(2);
      passed_ = 0;
    }
    ++passed_;
    return received;
  }

  bool hear_reports() override { return wire_->hear_reports(); }
  Duration now() const override { return wire_->now(); }

 private:
  std::uint8_t byte(std::size_t index) const { return static_cast<std::uint8_t>(script_[index]); }

  std::unique_ptr<Transport> wire_;
  std::string_view& script_;
  int passed_ = 0;
};

struct GarbledFabric : ScriptedFabric {
  std::unique_ptr<Transport> open(const LocalPort& port, const LocalPort& twin) override {
    return std::make_unique<Garbler>(ScriptedFabric::open(port, twin), script);
  }
  std::string_view script;
};

// A walk and two rechecks, with modules.
void sweep(std::string_view script) {
  const auto fabric = std::make_shared<GarbledFabric>();
  fabric->script = script;
  ScriptedFabric::Node& leaf = fabric->add("leaf", 4);
  ScriptedFabric::Node& spine = fabric->add("spine", 2);
  ScriptedFabric::Node& host = fabric->add("gpu1 mlx5_0");
  fabric->cable(host, 1, leaf, 1);
  fabric->cable(fabric->add("gpu2 mlx5_0"), 1, leaf, 2);
  fabric->cable(leaf, 3, spine, 1);
  fabric->attach(host);
  spine.wide_errors = spine.redirects = true;
  leaf.ports[3].fec_mode = 2;
  leaf.cages[0][0][0] = 0x11;
  for (const std::uint8_t page : {1, 2, 3, 0x11}) leaf.cages[0][page];
  const Probe probe = make_probe(fabric, {});
  for (int round = 0; round < 3; ++round) {
    Snapshot snapshot = probe.collect({.all_modules = round == 0, .routine = true});
    if (round != 1) use(std::move(snapshot));
  }
}

void decode(std::string_view input) {
  Mad mad{};
  std::copy_n(input.begin(), std::min(input.size(), mad.size()), mad.begin());
  answers(mad, mad);
  redirect_target(mad);
  decode_register(mad);
  decode_node_info(mad);
  decode_description(mad);
  decode_link_trap(mad);
  decode_sm_info(mad);
  decode_partition_keys(mad);
  PortInfo info = decode_port_info(mad);
  add_fdr10(mad, info);
  Port port;
  set_rates(port, info.active, info.enabled, info.supported);
  const CounterSupport support = decode_counter_support(mad);
  decode_counters(&mad, &mad, support);
  decode_fec(mad, mad, support, mad[0]);
}

}  // namespace

std::vector<Parser> datagram_parsers() {
  // This one has a request repeated while another is still on its way.
  const std::string repeat = std::string("\x43\x01\x00\x90\x44\x60\x05\x05\x43\x01\x90\x60\x44\x01", 14) +
                             std::string(53, ')') + '\x80' + std::string(34, ')') + "\x01\x44\x2c";
  return {{sweep, {"", "\x05\x43\x01\x10\x60\x02\x3f\x44\x01", repeat}},
          {decode, {std::string(256, '\x12')}}};
}

}  // namespace fabscope::test::fuzz
