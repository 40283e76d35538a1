#pragma once

#include <boost/describe/bases.hpp>
#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/names.h"
#include "base/reflection.h"
#include "base/time.h"

// Structs that are described once. Their JSON, their OpenAPI schemas and their TypeScript types all come from
// that description. A name that is a keyword of C++ is written with an underscore after it.

// A member that is left out of the list does not compile.
#define DESCRIBE(Struct, bases, members)                                                 \
  constexpr std::string_view schema_name(std::type_identity<Struct>) { return #Struct; } \
  BOOST_DESCRIBE_STRUCT(Struct, bases, members)

namespace fabscope {

// An empty std::optional is null in JSON. An empty one of these has no key at all.
template <class T>
struct Omitted : std::optional<T> {
  using std::optional<T>::operator=;
};

// Text that is null, or has no key, when it is empty.
template <bool kIsOmitted>
struct OptionalText : std::string {
  OptionalText() = default;
  OptionalText(std::string text) : std::string(std::move(text)) {}
};
using TextOrNull = OptionalText<false>;
using TextOrOmitted = OptionalText<true>;

// An object whose keys keep their order.
template <class T>
using Entries = std::vector<std::pair<std::string, T>>;

// How to walk a value of some type, so that the code which reads and writes JSON is compiled only once.
struct Schema {
  enum class Shape : std::uint8_t {
    boolean,
    count,
    integer,
    number,
    text,
    time,
    word,
    optional,
    list,
    map,
    object,
    one_of
  };
  struct Field {
    std::string_view name;
    const Schema* schema;
    void* (*in)(void* object);
  };
  using Visit = std::function<void(std::string_view key, const Schema&, void* item)>;

  Shape shape = Shape::object;
  std::string_view name;                // of an object, unless it is a template's
  bool is_omitted = false;              // an empty optional has no key
  std::vector<std::string_view> words;  // those of a word, or the keys of a map if they are a closed set
  std::vector<const Schema*> items;     // what a container holds, or a variant's alternatives
  std::vector<Field> fields;

  // A count, an integer, or a word's index.
  std::uint64_t (*get)(const void* value) = nullptr;
  void (*set)(void* value, std::uint64_t number) = nullptr;
  // Of containers and variants. `index` is that of the alternative, or of the key among `words`.
  void (*for_each)(void* value, const Visit&) = nullptr;
  void* (*add)(void* value, const std::string& key, std::size_t index) = nullptr;
};

template <class T>
const Schema& schema_of();

namespace schemas {

using Shape = Schema::Shape;

template <class T>
T& as(void* value) {
  return *static_cast<T*>(value);
}

template <class T>
Schema of_whole_number(Shape shape) {
  return {.shape = shape,
          .get = [](const void* value) { return static_cast<std::uint64_t>(*static_cast<const T*>(value)); },
          .set = [](void* value, std::uint64_t number) { as<T>(value) = static_cast<T>(number); }};
}

template <class T, class Item>
Schema of_optional(bool is_omitted) {
  constexpr bool kIsText = std::is_base_of_v<std::string, T>;
  return {.shape = Shape::optional,
          .is_omitted = is_omitted,
          .items = {&schema_of<Item>()},
          .for_each =
              [](void* value, const Schema::Visit& visit) {
                if constexpr (kIsText) {
                  if (Item& text = as<T>(value); !text.empty()) visit("", schema_of<Item>(), &text);
                } else if (as<T>(value)) {
                  visit("", schema_of<Item>(), &*as<T>(value));
                }
              },
          .add = [](void* value, const std::string&, std::size_t) -> void* {
            if constexpr (kIsText) {
              return static_cast<Item*>(&as<T>(value));
            } else {
              return &as<T>(value).emplace();
            }
          }};
}

template <class T, class Item = typename T::value_type>
Schema of_list() {
  return {.shape = Shape::list,
          .items = {&schema_of<Item>()},
          .for_each =
              [](void* value, const Schema::Visit& visit) {
                for (Item& item : as<T>(value)) visit("", schema_of<Item>(), &item);
              },
          .add = [](void* value, const std::string&, std::size_t) -> void* {
            return &as<T>(value).emplace_back();
          }};
}

template <class T, class Key = std::remove_const_t<typename T::value_type::first_type>,
          class Item = typename T::value_type::second_type>
Schema of_map() {
  Schema schema{.shape = Shape::map, .items = {&schema_of<Item>()}};
  if constexpr (Named<Key>) schema.words = schema_of<Key>().words;
  schema.for_each = [](void* value, const Schema::Visit& visit) {
    for (auto& [key, item] : as<T>(value)) {
      if constexpr (Named<Key>) {
        visit(name_of(key), schema_of<Item>(), &item);
      } else {
        visit(key, schema_of<Item>(), &item);
      }
    }
  };
  schema.add = [](void* value, [[maybe_unused]] const std::string& key,
                  [[maybe_unused]] std::size_t index) -> void* {
    if constexpr (Named<Key>) {
      return &as<T>(value)[static_cast<Key>(index)];
    } else {
      return &as<T>(value).insert(as<T>(value).end(), {key, Item{}})->second;
    }
  };
  return schema;
}

template <class... Items>
Schema of_variant(std::type_identity<std::variant<Items...>>) {
  using T = std::variant<Items...>;
  return {.shape = Shape::one_of,
          .items = {&schema_of<Items>()...},
          .for_each =
              [](void* value, const Schema::Visit& visit) {
                std::visit([&]<class Item>(Item& item) { visit("", schema_of<Item>(), &item); },
                           as<T>(value));
              },
          .add =
              [](void* value, const std::string&, std::size_t index) {
                void* added = nullptr;
                ((added = index-- == 0 ? &as<T>(value).template emplace<Items>() : added), ...);
                return added;
              }};
}

template <class T, template <class...> class List, class... Members>
Schema of_object(List<Members...>) {
  using namespace boost::describe;
  static_assert(member_count<T>() == boost::mp11::mp_size<describe_bases<T, mod_public>>() +
                                         boost::mp11::mp_size<describe_members<T, mod_public>>(),
                "DESCRIBE must list every base and member");
  Schema schema{.fields = {{unescaped(Members::name),
                            &schema_of<std::remove_cvref_t<decltype(std::declval<T>().*Members::pointer)>>(),
                            [](void* object) -> void* { return &(as<T>(object).*Members::pointer); }}...}};
  if constexpr (requires { schema_name(std::type_identity<T>()); })
    schema.name = schema_name(std::type_identity<T>());
  return schema;
}

template <class T>
Schema of() {
  if constexpr (std::is_same_v<T, bool>) {
    return of_whole_number<T>(Shape::boolean);
  } else if constexpr (std::is_integral_v<T>) {
    return of_whole_number<T>(std::is_signed_v<T> ? Shape::integer : Shape::count);
  } else if constexpr (Named<T>) {
    Schema schema = of_whole_number<T>(Shape::word);
    schema.words.assign(kNames<T>.begin(), kNames<T>.end());
    return schema;
  } else if constexpr (std::is_same_v<T, double>) {
    return {Shape::number};
  } else if constexpr (std::is_same_v<T, std::string>) {
    return {Shape::text};
  } else if constexpr (std::is_same_v<T, Time>) {
    return {Shape::time};
  } else if constexpr (std::is_base_of_v<std::string, T>) {
    return of_optional<T, std::string>(std::is_same_v<T, TextOrOmitted>);
  } else if constexpr (kIs<T, std::optional> || kIs<T, Omitted>) {
    return of_optional<T, typename T::value_type>(kIs<T, Omitted>);
  } else if constexpr (requires { typename T::value_type::second_type; }) {
    return of_map<T>();
  } else if constexpr (kIs<T, std::vector>) {
    return of_list<T>();
  } else if constexpr (kIs<T, std::variant>) {
    return of_variant(std::type_identity<T>());
  } else {
    using namespace boost::describe;
    return of_object<T>(describe_members<T, mod_public | mod_inherited>());
  }
}

}  // namespace schemas

template <class T>
const Schema& schema_of() {
  static const Schema kSchema = schemas::of<T>();
  return kSchema;
}

}  // namespace fabscope
