#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>

#include "base/error.h"

namespace fabscope::nccl {

// Where the <system> element starts, past any prompt, title or comment; npos if the text has none.
std::size_t find_system(std::string_view text);

// The <system> element of a saved file, without whatever a terminal left around it.
class Document {
 public:
  explicit Document(std::string_view text);  // throws Error

  pugi::xml_node system() const { return xml_.document_element(); }
  Error error(pugi::xml_node where, const std::string& cause) const;

 private:
  Error error_at(std::size_t offset, const std::string& cause) const;

  std::string_view text_;
  std::size_t start_;
  pugi::xml_document xml_;
};

}  // namespace fabscope::nccl
