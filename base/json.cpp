#include "base/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/json/src.hpp>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace fabscope {
namespace {

namespace json = boost::json;
using Shape = Schema::Shape;

bool is_absent(const Schema& schema, void* value) {
  bool absent = schema.shape == Shape::optional;
  if (absent) schema.for_each(value, [&](std::string_view, const Schema&, void*) { absent = false; });
  return absent;
}

class Writer {
 public:
  void write(const Schema& schema, void* value) {
    switch (schema.shape) {
      case Shape::boolean: return append(schema.get(value) != 0 ? "true" : "false");
      case Shape::count: return append(std::to_string(schema.get(value)));
      case Shape::integer: return append(std::to_string(static_cast<std::int64_t>(schema.get(value))));
      case Shape::number: return number(*static_cast<double*>(value));
      case Shape::text: return quote(*static_cast<std::string*>(value));
      case Shape::time: return time(*static_cast<Time*>(value));
      case Shape::word: return name(schema.words.at(schema.get(value)));
      case Shape::optional:
      case Shape::one_of:
        if (is_absent(schema, value)) return append("null");
        return schema.for_each(
            value, [this](std::string_view, const Schema& inner, void* item) { write(inner, item); });
      case Shape::list:
        append("[");
        schema.for_each(value, [this](std::string_view, const Schema& inner, void* item) {
          write(inner, item);
          append(",");
        });
        return close(']');
      case Shape::map:
        append("{");
        schema.for_each(value, [this](std::string_view key, const Schema& inner, void* item) {
          if (inner.is_omitted && is_absent(inner, item)) return;
          quote(key);
          member(inner, item);
        });
        return close('}');
      case Shape::object:
        append("{");
        for (const Schema::Field& field : schema.fields) {
          if (field.schema->is_omitted && is_absent(*field.schema, field.in(value))) continue;
          name(field.name);
          member(*field.schema, field.in(value));
        }
        return close('}');
    }
  }

  std::string take() { return std::move(text_); }

 private:
  void append(std::string_view text) { text_ += text; }
  void number(double value) { append(std::isfinite(value) ? format_number(value) : "null"); }

  void quote(std::string_view text) {
    const std::string safe = printable(text);
    std::array<char, 256> buffer;
    for (strings_.reset(json::string_view(safe)); !strings_.done();)
      append(strings_.read(buffer.data(), buffer.size()));
  }

  // The program's own words need no escapes.
  void name(std::string_view word) { ((text_ += '"') += word) += '"'; }

  // Most of an answer's times are the same.
  void time(Time value) {
    if (last_time_.first != value) last_time_ = {value, format_time(value)};
    name(last_time_.second);
  }

  void member(const Schema& schema, void* value) {
    append(":");
    write(schema, value);
    append(",");
  }

  void close(char bracket) {
    if (text_.back() == ',') text_.pop_back();
    text_ += bracket;
  }

  std::string text_;
  json::serializer strings_;
  std::pair<std::optional<Time>, std::string> last_time_;
};

template <class T>
const T& expect(const T* found, const char* what) {
  if (!found) throw Error(fmt::format("is not {}", what));
  return *found;
}

std::string_view text_of(const json::value& from) { return expect(from.if_string(), "text"); }

template <class Number>
Number number_of(const json::value& from, const char* what) {
  json::error_code wrong;
  const auto number = from.to_number<Number>(wrong);
  return expect(wrong ? nullptr : &number, what);
}

std::size_t index_of(std::string_view word, const Schema& schema) {
  const auto found = std::find(schema.words.begin(), schema.words.end(), word);
  if (found == schema.words.end())
    throw Error(fmt::format("{} is not one of: {}", in_quotes(word), fmt::join(schema.words, ", ")));
  return found - schema.words.begin();
}

// A member that can be only one word tells the alternatives apart. Of the others, the one that lacks fewest
// keys is meant.
std::size_t alternative_of(const json::object& from, const Schema& schema) {
  const auto misfit = [&](const Schema* alternative) {
    std::pair<bool, std::size_t> misses;
    for (const Schema::Field& field : alternative->fields) {
      const json::value* given = from.if_contains(field.name);
      misses.first |=
          field.schema->words.size() == 1 && (!given || text_of(*given) != field.schema->words.front());
      misses.second += given || field.schema->is_omitted ? 0 : 1;
    }
    return misses;
  };
  return std::ranges::min_element(schema.items,
                                  [&](const Schema* a, const Schema* b) { return misfit(a) < misfit(b); }) -
         schema.items.begin();
}

// Another program's document must not pass for one in which all is well.
void require_members(const json::object& from, const Schema& schema) {
  bool has_any = false;
  for (const Schema::Field& field : schema.fields) {
    const bool is_needed = field.schema->shape == Shape::word || field.schema->shape == Shape::time;
    if (is_needed && !from.contains(field.name)) throw Error(fmt::format("has no {}", field.name));
    has_any |= from.contains(field.name);
  }
  if (!has_any) throw Error(fmt::format("has no {}", schema.fields.front().name));
}

void read(const json::value& from, const Schema& schema, void* value);

void read_member(const json::key_value_pair& member, const Schema& schema, void* value) {
  try {
    if (schema.shape == Shape::map) {
      const std::size_t index = schema.words.empty() ? 0 : index_of(member.key(), schema);
      return read(member.value(), *schema.items.front(), schema.add(value, printable(member.key()), index));
    }
    for (const Schema::Field& field : schema.fields) {
      if (field.name == std::string_view(member.key())) read(member.value(), *field.schema, field.in(value));
    }
  } catch (const Error& error) {
    throw error.in(printable(member.key().substr(0, 64)));
  }
}

void read(const json::value& from, const Schema& schema, void* value) {
  switch (schema.shape) {
    case Shape::boolean: return schema.set(value, expect(from.if_bool(), "true or false") ? 1 : 0);
    case Shape::count: return schema.set(value, number_of<std::uint64_t>(from, "a count"));
    case Shape::integer: return schema.set(value, number_of<std::int64_t>(from, "a whole number"));
    case Shape::word: return schema.set(value, index_of(text_of(from), schema));
    case Shape::number:
      *static_cast<double*>(value) = from.is_null() ? NAN : number_of<double>(from, "a number");
      return;
    case Shape::text: *static_cast<std::string*>(value) = printable(text_of(from)); return;
    case Shape::time: {
      const std::optional<Time> time = parse_rfc3339(text_of(from));
      if (!time) throw Error(in_quotes(text_of(from)) + " is not a time such as 2026-12-25T10:00:00Z");
      *static_cast<Time*>(value) = *time;
      return;
    }
    case Shape::optional:
      if (!from.is_null()) read(from, *schema.items.front(), schema.add(value, "", 0));
      return;
    case Shape::list:
      for (const json::value& item : expect(from.if_array(), "a list"))
        read(item, *schema.items.front(), schema.add(value, "", 0));
      return;
    case Shape::map:
    case Shape::object:
      for (const json::key_value_pair& member : expect(from.if_object(), "a JSON object"))
        read_member(member, schema, value);
      if (schema.shape == Shape::object) require_members(from.get_object(), schema);
      return;
    case Shape::one_of: {
      const std::size_t index = alternative_of(expect(from.if_object(), "a JSON object"), schema);
      return read(from, *schema.items[index], schema.add(value, "", index));
    }
  }
}

}  // namespace

std::string to_json(const Schema& schema, const void* value) {
  Writer writer;
  writer.write(schema, const_cast<void*>(value));  // one walk serves reading and changing
  return writer.take();
}

void read_json(std::string_view text, const Schema& schema, void* value) {
  json::monotonic_resource memory;
  json::error_code wrong;
  const json::value document = json::parse(text, wrong, &memory);
  if (wrong) throw Error("is not JSON: " + wrong.message());
  read(document, schema, value);
}

void make_printable(const Schema& schema, void* value) {
  if (auto* text = static_cast<std::string*>(value); schema.shape == Shape::text && !is_plain(*text))
    *text = printable(*text);
  for (const Schema::Field& field : schema.fields) make_printable(*field.schema, field.in(value));
  if (schema.for_each)
    schema.for_each(value,
                    [](std::string_view, const Schema& inner, void* item) { make_printable(inner, item); });
}

std::string format_number(double number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number, std::chars_format::general, 15).ptr};
}

}  // namespace fabscope
