#include "probes/nvml/boards.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <string>

#include "base/text.h"

namespace fabscope::nvml {
namespace {

struct Chip {
  std::string_view name;
  unsigned links;
  bool says_sxm = false;  // else the module has the plain name, and the card says PCIe or NVL
  bool fewer_than_chip = false;
};

constexpr std::array<Chip, 13> kChips{{{"P100", 4, true},
                                       {"V100", 6, true},
                                       {"A100", 12, true},
                                       {"A800", 8, true, true},
                                       {"H100", 18},
                                       {"H200", 18},
                                       {"H20", 18},
                                       {"H800", 8, false, true},
                                       {"B100", 18},
                                       {"B200", 18},
                                       {"B300", 18},
                                       {"GB200", 18},
                                       {"GB300", 18}}};

// A vGPU is named for its profile, which ends in its memory and its series: "H100-80C", "A100-1-5CME".
bool is_profile(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  const std::size_t end = name.find_first_not_of("0123456789", dash + 1);
  if (dash == std::string_view::npos || end == std::string_view::npos || end == dash + 1) return false;
  const std::string_view series = name.substr(end);
  return series == "A" || series == "B" || series == "C" || series == "Q" || series == "CME";
}

}  // namespace

Board board_of(std::string_view model) {
  std::vector<std::string> words;
  boost::split(words, upper(model), boost::is_any_of(" -_"));
  const auto says = [&](std::initializer_list<std::string_view> wanted) {
    return std::find_first_of(words.begin(), words.end(), wanted.begin(), wanted.end()) != words.end();
  };
  if (says({"GRID"}) || is_profile(upper(model))) return {.vgpu = true};
  if (says({"GB10"})) return {.superchip = true, .has_pcie = false};
  const bool superchip = says({"GH200", "GB200", "GB300"});
  if (!superchip && says({"PCIE", "NVL", "CNX", "RTX", "GEFORCE", "QUADRO", "TITAN", "A30", "A40"})) {
    if (says({"A100"})) return {.card = true, .bridges = {0, 4, 8}};
    if (says({"H100"}) && says({"PCIE"})) return {.card = true, .bridges = {0, 6, 12}};
    if (says({"H100"}) && says({"NVL"})) return {.card = true, .sold_bridged = true};
    if (says({"A40", "A6000", "3090"})) return {.card = true, .bridges = {0}};
    return {.card = true};
  }
  const bool sxm = upper(model).find("SXM") != std::string::npos;
  for (const Chip& chip : kChips) {
    if (says({chip.name}) && (sxm || !chip.says_sxm))
      return {.links = chip.links,
              .fewer_than_chip = chip.fewer_than_chip,
              .superchip = superchip,
              .may_be_alone = chip.name == "GB300"};
  }
  return {.superchip = superchip};
}

}  // namespace fabscope::nvml
