#include "probes/formats/plans/dot_text.h"

#include <cctype>

#include "base/ranges.h"
#include "base/text.h"
#include "probes/formats/files/budget.h"
#include "probes/formats/files/content.h"
#include "probes/formats/files/rows.h"
#include "probes/formats/plans/plan.h"

namespace fabscope::plans {
namespace {

constexpr std::size_t kMaxDotBytes = std::size_t{32} << 20;
constexpr std::size_t kMaxDotDepth = 32;
constexpr std::size_t kMaxDotWords = 4'000'000;

bool is_edge_mark(std::string_view text) { return text.starts_with("--") || text.starts_with("->"); }

// Unlike Graphviz, this takes "leaf-1" and "Ethernet1/1" whole where their quotes were forgotten.
bool begins_with_letter(std::string_view text) {
  if (text.empty() || is_edge_mark(text) || text.starts_with("//") || text.starts_with("/*")) return false;
  const auto c = static_cast<unsigned char>(text.front());
  return std::isalnum(c) != 0 || c >= 0x80 || c == '_' || c == '.' || c == '-' || c == '/';
}

// The words and marks of a graph, without its comments.
class DotWords {
 public:
  explicit DotWords(std::string_view text) : rest_(text) {}

  // Empty at the end.
  std::string_view next() {
    while (!rest_.empty()) {
      if (rest_.starts_with('#') || rest_.starts_with("//")) {
        take(rest_.find_first_of("\r\n"));
      } else if (rest_.starts_with("/*")) {
        take(closed(rest_.find("*/", 2), "a comment") + 2);
      } else if (std::isspace(static_cast<unsigned char>(rest_.front())) != 0) {
        take(1);
      } else {
        hold_to(++count_, kMaxDotWords, "words");
        word_line_ = line_;
        return take(word_size());
      }
    }
    return {};
  }

  // Where the last word began.
  std::size_t line() const { return word_line_; }

 private:
  std::size_t word_size() const {
    std::size_t size = 1;
    if (rest_.starts_with('"')) {
      while (size < rest_.size() && rest_[size] != '"') size += rest_[size] == '\\' ? 2 : 1;
      return closed(size, "a quote") + 1;
    }
    if (rest_.starts_with('<')) {
      for (std::size_t depth = 1; depth > 0; ++size) {
        size = closed(rest_.find_first_of("<>", size), "a '<'");
        depth = rest_[size] == '<' ? depth + 1 : depth - 1;
      }
      return size;
    }
    while (begins_with_letter(rest_) && begins_with_letter(rest_.substr(size))) ++size;
    return is_edge_mark(rest_) ? 2 : size;
  }

  std::size_t closed(std::size_t at, const std::string& what) const {
    if (at >= rest_.size()) throw error_on_line(line_, what + " is never closed");
    return at;
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    for (std::size_t i = 0; i < taken.size(); ++i) {
      if (taken[i] == '\n' || (taken[i] == '\r' && !rest_.substr(i).starts_with("\r\n"))) ++line_;
    }
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
  std::size_t line_ = 1;
  std::size_t word_line_ = 1;
  std::size_t count_ = 0;
};

// Moves past "strict digraph NAME {".
bool skip_graph_start(DotWords& words) {
  std::string word = lower(words.next());
  if (word == "strict") word = lower(words.next());
  return (word == "graph" || word == "digraph") && (words.next() == "{" || words.next() == "{");
}

std::string quoted_name(std::string_view word, std::size_t line) {
  if (word.size() > kLongestCell || word.find_first_of("\r\n") != std::string_view::npos)
    throw error_on_line(line, in_quotes(word) + " is too long for a name, or lacks a closing quote");
  return word.starts_with('"') ? std::string(word) : fmt::format("\"{}\"", word);
}

// Of a list of attributes, those that name ports.
std::string port_attributes(DotWords& words) {
  const std::size_t line = words.line();
  std::string kept;
  std::array<std::string_view, 2> before;
  for (std::string_view word = words.next(); word != "]"; word = words.next()) {
    if (word.empty() || word == "[" || is_edge_mark(word)) throw error_on_line(line, "a '[' is never closed");
    if (before[1] == "=" && (before[0] == "tailport" || before[0] == "headport"))
      kept += fmt::format("{}={} ", before[0], quoted_name(word, words.line()));
    before = {before[1], word};
  }
  return "[" + kept + "]";
}

}  // namespace

bool is_dot(std::string_view text) {
  try {
    DotWords words(text);
    return skip_graph_start(words);
  } catch (const Error&) {
    return false;
  }
}

PlainDot plain_dot(std::string_view text) {
  if (text.size() > kMaxDotBytes) throw too_large(kMaxDotBytes);
  DotWords words(text);
  skip_graph_start(words);
  PlainDot plain{"graph {"};
  std::string_view before = "{";
  for (std::size_t depth = 1; depth > 0;) {
    std::string_view word = words.next();
    if (lower(word) == "subgraph" && (word = words.next()) != "{" && (word = words.next()) != "{")
      throw error_on_line(words.line(), "a subgraph lacks its '{'");
    if (word.empty()) throw Error("is cut short: a '{' is never closed");
    if ((word == "{" && is_edge_mark(before)) || (before == "}" && is_edge_mark(word)))
      throw error_on_line(words.line(), "a cable joins two ports, and not a group of devices");
    if (word == "{" || word == "}" || word == ";") {
      depth = word == "{" ? depth + 1 : word == "}" ? depth - 1 : depth;
      hold_to(depth, kMaxDotDepth, "levels of nesting");
      if (before != "{" && before != "}" && before != ";") plain.text += ';';
    } else if (word == "[") {
      plain.text += port_attributes(words);
    } else if (is_edge_mark(word)) {
      hold_to(plain.lines.size() + 1, kMaxRows, "cables");
      plain.lines.push_back(words.line());
      plain.text += "--";
    } else if (before == "=" || word.starts_with('<')) {
      plain.text += "\"\"";  // a graph's own attribute, such as its label
    } else if (contains(std::array{"graph", "node", "edge", ":", "=", "+", ","}, lower(word))) {
      plain.text += word;
    } else if (word.starts_with('"') || begins_with_letter(word)) {
      plain.text += quoted_name(word, words.line());
    } else {
      throw error_on_line(words.line(), in_quotes(word) + " has no meaning here");
    }
    before = word;
  }
  if (!words.next().empty()) throw error_on_line(words.line(), "the graph has ended, and more follows");
  plain.text += '}';
  return plain;
}

}  // namespace fabscope::plans
