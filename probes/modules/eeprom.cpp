#include "probes/modules/eeprom.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace fabscope::modules {
namespace {

using Page = std::array<std::uint8_t, 256>;

constexpr std::uint8_t kLanePage = 0x11;
constexpr std::uint8_t kFirstCopper = 0xa;

bool is_sff8636(const Page& page) { return page[0] == 0x0c || page[0] == 0x0d || page[0] == 0x11; }
bool is_cmis(const Page& page) { return page[0] == 0x18 || page[0] == 0x19 || page[0] == 0x1e; }
// A CMIS module without pages has no monitors.
bool is_flat(const Page& page) { return (page[2] & 0x80) != 0; }

std::string text_at(const Page& page, std::size_t offset) {
  std::string text(page.begin() + offset, page.begin() + offset + 16);
  text.resize(std::min(text.size(), text.find_first_of(std::string_view("\0\xff", 2))));
  return printable(trim(text));
}

unsigned word_at(const Page& page, std::size_t offset) { return page.at(offset) << 8 | page.at(offset + 1); }

// A module without a sensor leaves its bytes all zeros or all ones.
std::optional<double> temperature_at(const Page& page, std::size_t offset) {
  const unsigned word = word_at(page, offset);
  return word == 0 || word == 0xffff ? std::nullopt : std::optional(static_cast<std::int16_t>(word) / 256.0);
}

std::vector<double> levels_at(const Page& page, std::size_t offset, std::size_t count,
                              const std::vector<std::size_t>& lanes) {
  std::vector<double> levels;
  for (const std::size_t lane : lanes) {
    if (lane >= count || word_at(page, offset + 2 * lane) == 0xffff) return {};
    levels.push_back(dbm_of(word_at(page, offset + 2 * lane) / 1e4));
  }
  return levels;
}

Module decode_sff8636(const Page& page, const std::vector<std::size_t>& lanes) {
  Module module{medium_of(page[147] >> 4 >= kFirstCopper, page[130]), text_at(page, 148), text_at(page, 168),
                text_at(page, 196)};
  // In a transceiver, that byte is how far it can reach.
  if (module.medium != Medium::transceiver && page[146] != 0) module.length_m = page[146];
  module.temperature_c = temperature_at(page, 22);
  if (module.medium == Medium::copper || !module.temperature_c) return module;
  module.rx_dbm = levels_at(page, 34, 4, lanes);
  if ((page[220] & 0x04) != 0) module.tx_dbm = levels_at(page, 50, 4, lanes);
  return module;
}

Module decode_cmis(const Eeprom& eeprom, const std::vector<std::size_t>& lanes) {
  const Page& page = eeprom.at(0);
  Module module{medium_of(page[212] >= kFirstCopper, page[203]), text_at(page, 129), text_at(page, 148),
                text_at(page, 166)};
  constexpr std::array kTenthsOfMetre{1, 10, 100, 1000};
  if ((page[202] & 0x3f) != 0 && page[202] != 0xff)
    module.length_m = (page[202] & 0x3f) * kTenthsOfMetre.at(page[202] >> 6) / 10.0;
  if (is_flat(page)) return module;
  module.temperature_c = temperature_at(page, 14);
  if (module.medium == Medium::copper) return module;
  const std::uint8_t monitors = eeprom.at(1)[160];
  if ((monitors & 0x04) != 0) module.rx_dbm = levels_at(eeprom.at(kLanePage), 186, 8, lanes);
  if ((monitors & 0x02) != 0) module.tx_dbm = levels_at(eeprom.at(kLanePage), 154, 8, lanes);
  return module;
}

}  // namespace

Medium medium_of(bool is_copper, std::uint64_t connector) {
  constexpr std::uint64_t kOpticalPigtail = 0x0b;
  constexpr std::uint64_t kCopperPigtail = 0x21;
  constexpr std::uint64_t kRj45 = 0x22;
  constexpr std::uint64_t kNotSeparable = 0x23;
  if (is_copper || connector == kCopperPigtail || connector == kRj45) return Medium::copper;
  return connector == kNotSeparable || connector == kOpticalPigtail ? Medium::active_optical
                                                                    : Medium::transceiver;
}

double dbm_of(double milliwatts) {
  return milliwatts > 0 ? std::max(std::round(1000 * std::log10(milliwatts)) / 100, kNoLightDbm)
                        : kNoLightDbm;
}

std::vector<Range> ranges_to_read(const Eeprom& eeprom) {
  const Page& page = eeprom.at(0);
  if (is_sff8636(page)) return {{0, 22, 20}, {0, 50, 8}, {0, 128, 28}, {0, 156, 28}, {0, 196, 28}};
  if (!is_cmis(page)) return {};
  std::vector<Range> ranges{{0, 128, 28}, {0, 156, 28}, {0, 200, 16}};
  if (!is_flat(page))
    ranges.insert(ranges.end(), {{0, 14, 4}, {1, 160, 4}, {kLanePage, 154, 16}, {kLanePage, 186, 16}});
  return ranges;
}

Module decode_eeprom(const Eeprom& eeprom, const std::vector<std::size_t>& lanes) {
  if (is_sff8636(eeprom.at(0))) return decode_sff8636(eeprom.at(0), lanes);
  return is_cmis(eeprom.at(0)) ? decode_cmis(eeprom, lanes) : Module{};
}

}  // namespace fabscope::modules
