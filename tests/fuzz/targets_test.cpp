#include "fuzz/targets.h"

#include <gtest/gtest.h>

#include <random>

namespace fabscope::test::fuzz {
namespace {

TEST(Fuzz, EverySeedIsAcceptedAndItsMutantsAtWorstRefused) {
  std::mt19937 random(1);
  for (const Target& target : targets()) {
    for (const std::string& seed : target.seeds()) {
      EXPECT_TRUE(target.run(seed)) << target.name << ": " << seed.substr(1, 60);
      for (int round = 0; round < 40 && seed.size() > 1; ++round) {
        std::string mutant = seed;
        const std::size_t at = 1 + random() % (seed.size() - 1);
        mutant.replace(at, round % 8 == 0 ? seed.size() : random() % 4, random() % 3,
                       static_cast<char>(random()));
        EXPECT_NO_THROW(target.run(mutant)) << target.name << ": " << mutant;
      }
    }
  }
}

}  // namespace
}  // namespace fabscope::test::fuzz
