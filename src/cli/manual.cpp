#include "src/cli/manual.h"

#include <fmt/format.h>

#include <functional>
#include <map>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope {
namespace {

using Visit = std::function<void(const std::string& name, const Outline&)>;

void for_each_command(const Outline& command, const std::string& name, const Visit& visit) {
  visit(name, command);
  for (const Outline& inner : command.commands) for_each_command(inner, name + " " + inner.name, visit);
}

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text)
    escaped += c == '-' ? "\\-" : c == '\\' ? "\\e" : std::string(1, c == '\n' ? ' ' : c);
  return escaped;
}

void write_option(const Outline::Option& option, std::ostream& out) {
  out << fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
                     roff(option.is_operand() ? upper(option.name) : option.name), option.value,
                     roff(option.description));
}

constexpr const char* kEnding = R"(.SH ENVIRONMENT
\fBFABSCOPE_SERVER\fR, \fBFABSCOPE_TOKEN_FILE\fR and \fBFABSCOPE_CA_FILE\fR stand in for \fB\-\-server\fR,
\fB\-\-token\-file\fR and \fB\-\-ca\-file\fR of a client.
.SH FILES
.TP
.IR ~/.config/fabscope/client.toml ", " /etc/fabscope/client.toml
A client's \fBserver\fR, \fBtoken_file\fR and \fBca_file\fR, where neither a flag nor the environment gives them.
.TP
.I /etc/fabscope/fabscope.toml
The configuration that the server's unit gives to \fB\-\-config\fR. No command reads it unasked.
.TP
.I /etc/default/fabscope
Further arguments for \fBfabscope.service\fR and \fBfabscope\-agent.service\fR.
.TP
.I /var/lib/fabscope/history.db
The history that \fBfabscope.service\fR keeps.
.SH SEE ALSO
The full manual is in \fI/usr/share/doc/fabscope\fR.
)";

}  // namespace

std::map<std::string, Outline::Option> common_options(const Outline& program) {
  constexpr int kMany = 8;
  std::map<Outline::Option, int> uses;
  for_each_command(program, program.name, [&](const std::string&, const Outline& command) {
    for (const Outline::Option& option : command.options) uses[option] += option.is_operand() ? 0 : 1;
  });
  std::map<std::string, Outline::Option> common;
  for (const auto& [option, count] : uses) {
    if (count >= kMany && count > uses[common.try_emplace(option.name, option).first->second])
      common[option.name] = option;
  }
  return common;
}

void write_man_page(const Outline& program, std::ostream& out) {
  const std::map<std::string, Outline::Option> common = common_options(program);

  out << ".TH FABSCOPE 1 \"\" \"fabscope " FABSCOPE_VERSION
         "\"\n.nh\n.ad l\n.SH NAME\nfabscope \\- find the bad links of a GPU or HPC cluster\n"
      << ".SH SYNOPSIS\n.B fabscope\n.I COMMAND\n.RI [ OPTION ]...\n.SH DESCRIPTION\n"
      << roff(program.description) << "\n.SH COMMANDS\n";
  for_each_command(program, program.name, [&](const std::string& name, const Outline& command) {
    if (!command.commands.empty()) return;
    std::string usage = name;
    for (const Outline::Option& option : command.options) {
      if (option.is_operand())
        usage += option.required ? " " + upper(option.name) : " [" + upper(option.name) + "]";
      if (!option.is_operand() && option.required) usage += " " + option.name + " " + option.value;
    }
    out << fmt::format(".SS {}\n{}.\n", roff(usage), roff(command.description));
    std::vector<std::string> others;
    for (const Outline::Option& option : command.options) {
      const auto shared = common.find(option.name);
      shared != common.end() && shared->second == option ? others.push_back(roff(option.name))
                                                         : write_option(option, out);
    }
    if (!others.empty()) out << fmt::format(".PP\nCommon options: {}.\n", fmt::join(others, ", "));
  });
  out << ".SH COMMON OPTIONS\n";
  for (const auto& entry : common) write_option(entry.second, out);
  out << ".SH EXIT STATUS\n" << roff(program.footer) << '\n' << kEnding;
}

void write_bash_completion(const Outline& program, std::ostream& out) {
  out << "# Completion of fabscope for bash. Where it offers nothing, bash offers files.\n_fabscope_words() "
         "{\n  case $1 in\n";
  for_each_command(program, program.name, [&](const std::string& name, const Outline& command) {
    std::vector<std::string> flags{"--help"};
    for (const Outline::Option& option : command.options) {
      if (!option.is_operand()) flags.push_back(option.name);
    }
    out << fmt::format("    '{}') commands='{}' flags='{}' ;;\n", name,
                       joined(mapped(command.commands, &Outline::name), " "), joined(flags, " "));
  });
  out << R"sh(    *) return 1 ;;
  esac
}

_fabscope() {
  local commands flags command=fabscope word typed=${COMP_WORDS[COMP_CWORD]}
  _fabscope_words "$command"
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    _fabscope_words "$command $word" && command+=" $word"
  done
  [[ $typed == -* ]] || flags=
  mapfile -t COMPREPLY < <(compgen -W "$commands $flags" -- "$typed")
}

complete -o default -F _fabscope fabscope
)sh";
}

}  // namespace fabscope
