#include <fmt/format.h>
#include <gtest/gtest.h>

#include "query/routes.h"
#include "support/golden.h"

// Makes the web page's TypeScript types from those of the routes' results.

namespace fabscope::test {
namespace {

class Types {
 public:
  std::string of(const Schema& schema) {
    using Shape = Schema::Shape;
    std::vector<std::string> parts;
    for (const Schema* item : schema.items) parts.push_back(of(*item));
    switch (schema.shape) {
      case Shape::boolean: return "boolean";
      case Shape::count:
      case Shape::integer:
      case Shape::number: return "number";
      case Shape::text:
      case Shape::time: return "string";
      case Shape::word: return fmt::format("\"{}\"", fmt::join(schema.words, "\" | \""));
      case Shape::optional: return parts.front() + (schema.is_omitted ? "" : " | null");
      case Shape::list:
        return parts.front().find('|') == std::string::npos ? parts.front() + "[]"
                                                            : "(" + parts.front() + ")[]";
      case Shape::map: return "Record<string, " + parts.front() + ">";
      case Shape::one_of: return fmt::format("{}", fmt::join(parts, " | "));
      case Shape::object: break;
    }
    for (const Schema::Field& field : schema.fields)
      parts.push_back(
          fmt::format("{}{}: {}", field.name, field.schema->is_omitted ? "?" : "", of(*field.schema)));
    if (schema.name.empty()) return fmt::format("{{ {} }}", fmt::join(parts, "; "));
    named_[schema.name] =
        fmt::format("\nexport interface {} {{\n  {};\n}}\n", schema.name, fmt::join(parts, ";\n  "));
    return std::string(schema.name);
  }

  std::string declarations() const {
    std::string text;
    for (const auto& entry : named_) text += entry.second;
    return text;
  }

 private:
  std::map<std::string_view, std::string> named_;
};

TEST(Reference, PageTypes) {
  Types types;
  std::string text =
      "// Generated. To renew it: UPDATE_GOLDEN=1 ./run test -R Reference\n\nexport interface Answers {\n";
  for (const query::Route& route : query::routes()) {
    if (!route.is_mutation())
      text += fmt::format("  \"{}\": {};\n", route.path, types.of(route.handler.schema()));
  }
  EXPECT_EQ(difference_from("web/page/answers.ts", text + "}\n" + types.declarations()), "");
}

}  // namespace
}  // namespace fabscope::test
