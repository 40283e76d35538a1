#pragma once

#include "render/printer.h"

namespace fabscope::render {

// One format of a result. It is made from the result alone, so it looks the same from any source.
struct Rendering {
  Format format;
  void (*write)(const api::Answer&, Printer&);
};

// The first is a command's default.
using Renderings = std::vector<Rendering>;

template <class Result>
struct WrittenAs {
  using Type = Result;
};
template <class Result>
requires requires { typename Result::WrittenAs; }
struct WrittenAs<Result> {
  using Type = typename Result::WrittenAs;
};

// These formats, and then JSON.
template <class Result, Format... kFormats>
Renderings renderings_of() {
  using Written = typename WrittenAs<Result>::Type;
  return {
      {kFormats, [](const api::Answer& answer,
                    Printer& out) { write<kFormats, Written>(answer.as<Result>(), out); }}...,
      {Format::json, [](const api::Answer& answer, Printer& out) { out.stream << answer.json() << '\n'; }}};
}

// "table, csv, json"
inline std::string formats_of(const Renderings& renderings) { return joined(renderings, &Rendering::format); }

// An empty name is the default. Throws Error if there is no such format.
Rendering choose(const Renderings& renderings, std::string_view name);

}  // namespace fabscope::render
