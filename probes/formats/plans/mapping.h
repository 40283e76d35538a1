#pragma once

#include "probes/formats/plans/columns.h"

namespace fabscope::plans {

// The columns that a user names: a device, its port, the other device and its port.
class Mapping {
 public:
  // Throws Error unless `text` names four, between commas.
  explicit Mapping(std::string_view text);

  // Nothing if the table has no such columns. Throws Error if a name fits several, or two names one.
  std::optional<Layout> find_layout(Head head) const;
  // Why that found nothing.
  std::string misfit(Head head) const;

 private:
  std::optional<Layout> by_headings(Head head) const;
  std::optional<Layout> by_letters(Head head) const;
  Columns columns_under(const Cells& upper, const Cells& lower) const;

  Cells names_;
  Cells headings_;  // those of the names that are no letters or numbers
};

}  // namespace fabscope::plans
