#pragma once

#include <cstddef>

namespace fabscope {

// Whether T is an instance of the template.
template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

struct Anything {
  template <class T>
  operator T() const;
};

// How many bases and members a plain struct has, so that a list of them can be checked to be whole.
template <class T, class... Initializers>
constexpr std::size_t member_count() {
  if constexpr (requires(Initializers... values) { T{values..., {}}; }) {
    return member_count<T, Initializers..., Anything>();
  } else {
    return sizeof...(Initializers);
  }
}

}  // namespace fabscope
