#pragma once

#include <string>
#include <string_view>

#include "base/schema.h"

// Described structs as JSON. Text is made printable in both directions, so it is safe wherever it goes next.

namespace fabscope {

std::string to_json(const Schema& schema, const void* value);
void read_json(std::string_view text, const Schema& schema, void* value);
void make_printable(const Schema& schema, void* value);

template <class T>
std::string to_json(const T& value) {
  return to_json(schema_of<T>(), &value);
}

// An unknown key is ignored, and an absent member keeps its default, so that releases can read each other's
// documents. A word or a time has no neutral default, and must be there. What does not fit throws Error.
template <class T>
T from_json(std::string_view text) {
  T value{};
  read_json(text, schema_of<T>(), &value);
  return value;
}

// As JSON has it: "200" and not "200.0", "163.68" and not "163.68000000000001".
std::string format_number(double number);

}  // namespace fabscope
