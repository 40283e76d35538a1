#include "support/golden.h"

#include <fstream>

#include "support/shell.h"

namespace fabscope::test {

std::string difference_from(const std::string& file, const std::string& text) {
  const std::string path = TESTS_FOLDER "/../" + file;
  if (std::getenv("UPDATE_GOLDEN")) std::ofstream(path) << text;
  const Shell shell;
  shell.write("actual", text);
  return shell.out("diff -u '" + path +
                   "' actual 2>&1 || echo 'if this is meant, run again with UPDATE_GOLDEN=1'");
}

}  // namespace fabscope::test
