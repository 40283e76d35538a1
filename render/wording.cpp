#include "render/wording.h"

#include <algorithm>
#include <map>

#include "base/ranges.h"
#include "render/cells.h"

namespace fabscope::render {
namespace {

const char* fabric_title(Fabric fabric) {
  switch (fabric) {
    case Fabric::infiniband: return "InfiniBand";
    case Fabric::nvlink: return "NVLink";
    case Fabric::xelink: return "Xe Link";
    case Fabric::xgmi: return "xGMI";
    case Fabric::pcie: return "PCIe";
    case Fabric::ethernet: return "Ethernet";
  }
  return "";
}

// "receive errors", of "rcv_errors".
std::string spelled_out(std::string_view code) {
  static const std::map<std::string_view, std::string_view> kShortened{
      {"rcv", "receive"}, {"rx", "receive"}, {"xmit", "transmit"}, {"tx", "transmit"}, {"crc", "CRC"},
      {"fec", "FEC"},     {"cnp", "CNP"},    {"vl15", "VL15"},     {"qp1", "QP1"}};
  const std::string_view first = code.substr(0, code.find('_'));
  const std::string_view* whole = value_at(kShortened, first);
  const std::string word(whole ? *whole : first);
  return first == code ? word : word + " " + spelled_out(code.substr(first.size() + 1));
}

std::string word_for(std::string_view token) {
  if (const auto fabric = from_name<Fabric>(token)) return fabric_title(*fabric);
  if (from_name<Counter>(token) || from_name<Reason>(token)) return spelled_out(token);
  std::string word(token);
  if (token.ends_with('Z') && parse_rfc3339(token)) {
    std::ranges::replace(word, 'T', ' ');
    word.replace(word.size() - 1, 1, " UTC");
  }
  return word;
}

// Only what stands alone is a code, so "gpu0/pcie" and "mlx5_0" stay.
void reword(std::string& text) {
  constexpr const char* kAround = " (),;:.";
  std::string worded;
  std::size_t done = 0;
  for (std::size_t from = text.find_first_not_of(kAround); from != std::string::npos;
       from = text.find_first_not_of(kAround, done)) {
    const std::size_t to = text.find_last_not_of(kAround, text.find(' ', from)) + 1;
    worded += text.substr(done, from - done) + word_for(std::string_view(text).substr(from, to - from));
    done = to;
  }
  text = worded + text.substr(done);
}

void reword(api::DocumentSection& section) {
  for (auto& row : section.rows) {
    for (api::DocumentCell& one : row) {
      if (one.link.empty()) reword(one.text);
    }
  }
  for (api::DocumentPlot& plot : section.plots) {
    reword(plot.end);
    for (api::DocumentBar& bar : plot.bars) {
      reword(bar.label);
      reword(bar.text);
    }
  }
}

}  // namespace

std::string remedy_in_words(std::optional<Remedy> remedy) {
  if (remedy == Remedy::reset_gpu) return "reset the GPU";
  std::string text = cell(remedy);
  if (const auto blank = text.find('_'); blank != std::string::npos && remedy != Remedy::move_back)
    text.insert(blank, " the");
  std::ranges::replace(text, '_', ' ');
  return text;
}

api::Document in_words(api::Document document) {
  reword(document.title);
  for (api::DocumentSection& section : document.sections) reword(section);
  return document;
}

}  // namespace fabscope::render
