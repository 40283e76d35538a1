#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "query/routes.h"
#include "src/cli/command_line.h"
#include "src/settings.h"
#include "support/golden.h"

// Makes the manual's references from the tables that the program itself uses.

namespace fabscope::test {
namespace {

std::string heading(std::string_view title) {
  return fmt::format("# {}\n\n<!-- Generated. To renew it: UPDATE_GOLDEN=1 ./run test -R Reference -->\n\n",
                     title);
}

void collect(const Outline& command, const std::string& name,
             std::map<std::string, const Outline*>& commands) {
  if (command.commands.empty()) commands[name] = &command;
  for (const Outline& inner : command.commands)
    collect(inner, name + (name.empty() ? "" : " ") + inner.name, commands);
}

std::string row_of(const Outline::Option& option) {
  return fmt::format("| `{}` | {} |\n",
                     trim(option.is_operand() ? upper(option.name) : option.name + " " + option.value),
                     option.description);
}

TEST(Reference, Commands) {
  const Outline program = command_outline();
  const std::map<std::string, Outline::Option> common = common_options(program);
  std::map<std::string, const Outline*> commands;
  collect(program, "", commands);

  constexpr const char* kColumns = "| Argument | Meaning |\n|---|---|\n";
  std::string page = heading("Commands") +
                     "[Using the command line](../guide/command-line.md) explains what all commands share.\n";
  for (const auto& [name, command] : commands) {
    std::string own;
    std::vector<std::string> others;
    for (const Outline::Option& option : command->options) {
      if (common.contains(option.name) && common.at(option.name) == option) {
        others.push_back("`" + option.name + "`");
      } else {
        own += row_of(option);
      }
    }
    page += fmt::format("\n## {}\n\n{}.\n", name, command->description);
    if (!own.empty()) page += fmt::format("\n{}{}", kColumns, own);
    if (!others.empty())
      page += fmt::format("\n[Common flags](#common-flags): {}.\n", fmt::join(others, ", "));
  }
  page += fmt::format("\n## Common flags\n\n{}", kColumns);
  for (const auto& entry : common) page += row_of(entry.second);
  EXPECT_EQ(difference_from("docs/reference/commands.md", page), "");
}

TEST(Reference, Routes) {
  std::string page = heading("Routes") +
                     "These routes are below `/api/v1/`. [The HTTP API](api.md) explains what they share, "
                     "and how to post a snapshot.\n"
                     "`/api/v1/openapi.json` has the full schema of each answer.\n";
  std::map<std::string_view, std::string_view> common;
  for (const query::Route& route : query::routes()) {
    page += fmt::format("\n## {} {}\n\n{}.", route.method, route.path, route.summary);
    if (!route.command.empty()) page += fmt::format(" The command is `{}`.", route.command);
    if (route.handler.renderings.size() > 1)
      page += fmt::format(" Its formats are {}.", render::formats_of(route.handler.renderings));
    std::string own;
    std::vector<std::string> others;
    for (const std::string_view name : route.parameters) {
      if (route.descriptions.contains(name)) {
        own += fmt::format("| `{}` | {} |\n", name, route.describe(name));
      } else {
        common[name] = route.describe(name);
        others.push_back(fmt::format("`{}`", name));
      }
    }
    if (!route.upload.empty())
      own += fmt::format("| The body of a POST | {} |\n", route.describe(route.upload));
    page += own.empty() ? "\n" : "\n\n| Parameter | Meaning |\n|---|---|\n" + own;
    if (!others.empty())
      page += fmt::format("\n[Common parameters](#common-parameters): {}.\n", fmt::join(others, ", "));
  }
  page += "\n## Common parameters\n\n| Parameter | Meaning |\n|---|---|\n";
  for (const auto& [name, description] : common) page += fmt::format("| `{}` | {} |\n", name, description);
  EXPECT_EQ(difference_from("docs/reference/routes.md", page), "");
}

// As it would be written in the file.
struct Show {
  static std::string in_units(std::uint64_t amount, const Entries<std::uint64_t>& units) {
    for (const auto& [name, size] : units) {
      if (amount % size == 0) return fmt::format("`\"{}{}\"`", amount / size, amount == 0 ? "s" : name);
    }
    return "";
  }
  std::string operator()(const settings::Whole& setting) const { return fmt::format("`{}`", *setting.value); }
  std::string operator()(const settings::Real& setting) const {
    return fmt::format("`{:g}`", *setting.value);
  }
  std::string operator()(Duration* setting) const {
    return in_units(setting->count(),
                    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}});
  }
  std::string operator()(const settings::DurationOrNone& setting) const { return (*this)(setting.value); }
  std::string operator()(const settings::Size& setting) const {
    return in_units(*setting.value, {{" GiB", 1 << 30}, {" MiB", 1 << 20}, {" B", 1}});
  }
  std::string operator()(const auto&) const { return ""; }
};

TEST(Reference, Settings) {
  constexpr const char* kColumns = "| Key | Default | Meaning |\n|---|---|---|\n";
  Config config;
  std::string page =
      heading("Settings") +
      "[Configuration](../guide/configuration.md) explains the file, and where the thresholds come from.\n";
  page += fmt::format("\n## thresholds\n\n{}", kColumns);
  const settings::Settings usual = settings::thresholds_of(config.thresholds.of(Fabric::infiniband));
  for (std::size_t i = 0; i < usual.size(); ++i) {
    const std::string value = std::visit(Show(), usual[i].target);
    std::string defaults = value;
    for (const Fabric fabric : kValues<Fabric>) {
      const std::string own =
          std::visit(Show(), settings::thresholds_of(config.thresholds.of(fabric))[i].target);
      if (own != value) defaults += fmt::format("; {} {}", name_of(fabric), own);
    }
    page += fmt::format("| `{}` | {} | {} |\n", usual[i].key, defaults, usual[i].description);
  }
  for (const auto& [name, section] : settings::sections_of(config)) {
    page += fmt::format("\n## {}\n\n{}", name, kColumns);
    for (const settings::Setting& setting : section)
      page += fmt::format("| `{}` | {} | {} |\n", setting.key, std::visit(Show(), setting.target),
                          setting.description);
  }
  EXPECT_EQ(difference_from("docs/reference/settings.md", page), "");
}

}  // namespace
}  // namespace fabscope::test
