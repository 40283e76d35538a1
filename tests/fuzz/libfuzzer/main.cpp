// libFuzzer's entry points. FUZZ_TARGET names the target, and its seeds are written into the folder
// FUZZ_CORPUS. With no such target, it lists them.
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "fuzz/targets.h"

namespace {

fabscope::test::fuzz::Target chosen;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  const char* name = std::getenv("FUZZ_TARGET");
  for (const auto& target : fabscope::test::fuzz::targets()) {
    if (!name) std::cout << target.name << '\n';
    if (name && target.name == name) chosen = target;
  }
  if (chosen.parsers.empty()) std::exit(name ? 2 : 0);
  if (const char* corpus = std::getenv("FUZZ_CORPUS")) {
    int number = 0;
    for (const std::string& seed : chosen.seeds())
      std::ofstream(corpus + ("/seed" + std::to_string(++number)), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
