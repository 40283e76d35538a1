#include <gmock/gmock.h>

#include "support/desk.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Namesakes, SwitchesOfOneDescriptionAreNamedByTheirIdsForAsLongAsTheyShareIt) {
  Desk desk;
  const auto describe = [&](const char* leaf, const char* description) {
    desk.device(leaf).name = description;
  };
  const std::string id = desk.device("leaf1").id;
  describe("leaf1", "Quantum");
  desk.sweep();
  desk.set_state("leaf1/101", PortState::down);
  desk.sweep();
  EXPECT_THAT(desk.text("incidents"), AllOf(HasSubstr("Quantum/101 - "), Not(HasSubstr(id))));

  describe("leaf2", "Quantum");
  desk.wait(2min);
  EXPECT_THAT(desk.text("incidents"), HasSubstr("Quantum/101 (" + id + ")"));
  EXPECT_THAT(desk.text("impact", {{"thing", id + "/102"}}), HasSubstr("Quantum/102 (" + id + ")"));

  describe("leaf2", "leaf2");
  desk.wait(2min);
  EXPECT_THAT(desk.text("incidents"), Not(HasSubstr(id)));
}

}  // namespace
}  // namespace fabscope::test
