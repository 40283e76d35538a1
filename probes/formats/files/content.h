#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/error.h"

namespace fabscope {

inline constexpr std::size_t kMaxFileBytes = std::size_t{512} << 20;

// `when` follows the limit in the message.
Error too_large(std::size_t limit, const char* when = "");
// That a file cannot be read, and what `errno` says.
Error system_failure();

// The bytes of a file, or of standard input for "-". Throws Error.
std::string read_bytes(const std::string& path, std::size_t limit = kMaxFileBytes);

// Undoes gzip and a byte order mark. Throws Error if that is damaged or gives more than `limit` bytes.
std::string unpack_text(std::string bytes, std::size_t limit = kMaxFileBytes);

inline std::string file_label(const std::string& path) { return path == "-" ? "standard input" : path; }

// Returns parse(the file's text). Any Error on the way gets the file's name.
template <class Parse>
auto parse_file(const std::string& path, Parse parse, std::size_t limit = kMaxFileBytes) {
  try {
    return parse(unpack_text(read_bytes(path, limit), limit));
  } catch (const Error& error) {
    throw error.in(file_label(path));
  }
}

// Unpacks the first gzip member in one pass, and moves past it. Nothing if there is no sound one of at most
// `limit` bytes.
std::optional<std::string> take_gzip_member(std::string_view& bytes, std::size_t limit);

}  // namespace fabscope
