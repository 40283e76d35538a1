#include "base/json.h"

#include <gmock/gmock.h>

#include "api/show.h"
#include "api/triage.h"
#include "base/error.h"

namespace fabscope {
namespace {

template <class T>
std::string refusal_of(std::string_view json) {
  try {
    from_json<T>(json);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(DescribedJson, TellsNullFromAbsentAndKeepsTextPrintable) {
  const api::Finding finding{Reason::down, "a\x1b[2J\"b", api::LinkEnd{"d", "n", "1"}};
  EXPECT_EQ(to_json(finding),
            R"({"code":"down","text":"a�[2J\"b","end":{"device":"d","name":"n","port":"1"}})");
  EXPECT_EQ(to_json(api::Finding{Reason::down}), R"({"code":"down","text":"","end":null})");
  EXPECT_EQ(to_json(api::Capacity{UINT64_MAX, 163.68000000000001}),
            R"({"links":18446744073709551615,"gbps":163.68})");
}

TEST(DescribedJson, ReadsAnotherReleasesDocumentAndTellsAlternativesApart) {
  const auto record = from_json<api::Record>(
      R"({"kind":"rise","time":"2025-03-01T10:00:00Z","from":"2025-03-01T09:00:00Z","counter":"link_downs","amount":2,"new":[1]})");
  EXPECT_EQ(std::get<api::RiseRecord>(record).amount, 2U);
  EXPECT_EQ(std::get<api::RiseRecord>(record).source, "");
}

TEST(DescribedJson, DoesNotTakeAStrangersDocumentForAPass) {
  EXPECT_EQ(refusal_of<api::Fit>(R"({"time":"2025-03-01T10:00:00Z","host":"gpu1"})"), "has no fit");
  EXPECT_EQ(refusal_of<api::Page<api::Incident>>(R"({"status":"ok"})"), "has no items");
  EXPECT_EQ(refusal_of<api::Capacity>(R"({"links":-1})"), "links: is not a count");
  EXPECT_THAT(refusal_of<api::PartFit>(R"({"part":"pcie","fit":"maybe"})"),
              testing::HasSubstr("fit: 'maybe' is not one of"));
  EXPECT_THAT(refusal_of<api::Capacity>(std::string(10000, '[')), testing::HasSubstr("is not JSON"));
}

}  // namespace
}  // namespace fabscope
