#include "support/desk.h"

#include <fmt/core.h>

#include <iterator>
#include <sstream>

namespace fabscope::test {

namespace {

Strings path_of(const std::string& route) {
  std::istringstream parts(route);
  return {std::istream_iterator<std::string>(parts), {}};
}

}  // namespace

Json Desk::post(const std::string& route, const Parameters& parameters, const char* method) {
  const query::Editor editor = writer.editor();
  query::Context context = writer.context(now);
  context.editor = &editor;
  return Json::parse(query::answer(context, {path_of(route), parameters, {}, method}).json());
}

void Desk::add_leaf(const std::string& leaf, const std::string& name, int count) {
  add(leaf, Kind::network_switch);
  ++leaves_;
  for (const int spine : {1, 2})
    cable(fmt::format("{}/10{}", leaf, spine), fmt::format("spine{}/{}", spine, leaves_));
  for (int n = 1; n <= count; ++n) {
    add(fmt::format("{}{}x", name, n), Kind::adapter, fmt::format("{}{}", name, n));
    cable(fmt::format("{}{}x/1", name, n), fmt::format("{}/{}", leaf, n));
  }
}

void Desk::sweep(Duration after) {
  now += after;
  writer.apply({{"the lab", snapshot()}});
}

void Desk::wait(Duration duration) {
  for (; duration > 0s; duration -= 1min) sweep(std::min<Duration>(duration, 1min));
}

Json Desk::ask(const std::string& route, const Parameters& parameters) const {
  return Json::parse(query::answer(writer.context(now), {path_of(route), parameters}).json());
}

std::string Desk::text(const std::string& route, const Parameters& parameters, const char* format) const {
  std::ostringstream out;
  render::Printer printer(out, {});
  const api::Request request{path_of(route), parameters};
  render::choose(query::route_of(request).handler.renderings, format)
      .write(query::answer(writer.context(now), request), printer);
  return out.str();
}

Strings ports_of(const Json& links) {
  Strings ports;
  for (const Json& link : links) {
    const std::string a = end_text(link.at("a"));
    ports.push_back(link.at("b").is_null() ? a : std::min(a, end_text(link.at("b"))));
  }
  return ports;
}

std::string end_text(const Json& end) { return render::end_text(from_json<api::FarEnd>(end.dump())); }

}  // namespace fabscope::test
