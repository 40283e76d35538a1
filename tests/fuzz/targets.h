#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/snapshot.h"
#include "support/shell.h"

// Every parser of ours, for libFuzzer and for the seeded test beside it. A parser may refuse its input with
// Error; any other exception is a finding.
namespace fabscope::test::fuzz {

struct Parser {
  void (*run)(std::string_view input);
  std::vector<std::string> seeds;  // inputs that it accepts
};

// An input's first byte chooses among a target's parsers.
struct Target {
  std::string name;
  std::vector<Parser> parsers;

  // Returns whether it was accepted.
  bool run(std::string_view input) const;
  std::vector<std::string> seeds() const;
};

std::vector<Target> targets();

std::vector<Parser> dump_parsers();
std::vector<Parser> document_parsers();
std::vector<Parser> datagram_parsers();
std::vector<Parser> switch_parsers();
std::vector<Parser> host_parsers();
std::vector<Parser> stored_parsers();
std::vector<Parser> request_parsers();

// What is accepted must also be fit to judge, and to save.
void use(Snapshot snapshot);

}  // namespace fabscope::test::fuzz
