#pragma once

#include <map>
#include <ostream>
#include <string>
#include <vector>

// The manual page and the shell's completion are made from the command line's own declarations.
namespace fabscope {

struct Outline {
  struct Option {
    std::string name;   // "--db", or an operand's
    std::string value;  // "FILE"; empty if it takes none
    std::string description;
    bool required = false;

    bool is_operand() const { return !name.starts_with('-'); }
    auto operator<=>(const Option&) const = default;
  };

  std::string name;
  std::string description;
  std::string footer;
  std::vector<Option> options;
  std::vector<Outline> commands;
};

// Those that many commands have alike, and that are described only once.
std::map<std::string, Outline::Option> common_options(const Outline& program);

void write_man_page(const Outline& program, std::ostream& out);
void write_bash_completion(const Outline& program, std::ostream& out);

}  // namespace fabscope
