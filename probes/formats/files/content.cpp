#include "probes/formats/files/content.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <utf8.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <system_error>

#include "base/error.h"

namespace fabscope {
namespace {

constexpr std::size_t kChunk = 1 << 16;

// Hands the unpacked bytes to `take` piece by piece.
template <class Take>
void inflate_all(std::string& bytes, Take take) {
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size())};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> guard(&stream, inflateEnd);
  std::array<char, kChunk> chunk{};
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in > 0;) {
    if (status == Z_STREAM_END) inflateReset(&stream);
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = kChunk;
    status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) throw Error("the gzip data is cut short");
    if (status != Z_OK && status != Z_STREAM_END) throw Error("the gzip data is damaged");
    take(std::string_view(chunk.data(), kChunk - stream.avail_out));
  }
}

// Measures first, so that a compression bomb costs no memory.
std::string gunzip(std::string& bytes, std::size_t limit) {
  std::size_t size = 0;
  inflate_all(bytes, [&](std::string_view piece) {
    if ((size += piece.size()) > limit) throw too_large(limit, " once unpacked");
  });
  std::string text;
  text.reserve(size);
  inflate_all(bytes, [&](std::string_view piece) { text += piece; });
  return text;
}

// What PowerShell's ">" writes.
std::string from_utf16(const std::string& bytes) {
  std::u16string units(bytes.size() / 2 - 1, u'\0');
  std::memcpy(units.data(), bytes.data() + 2, units.size() * 2);
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    throw Error("binary data, or damaged UTF-16 text");
  }
}

}  // namespace

Error too_large(std::size_t limit, const char* when) {
  return Error(fmt::format("larger than the limit of {} MiB{}", limit >> 20, when), Error::Cause::too_large);
}

Error system_failure() { return Error("cannot be read: " + std::generic_category().message(errno)); }

std::string read_bytes(const std::string& path, std::size_t limit) {
  std::error_code no_size;
  const std::uintmax_t size = path == "-" ? 0 : std::filesystem::file_size(path, no_size);
  if (!no_size && size > limit) throw too_large(limit);
  const auto close = [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(path == "-" ? stdin
                                                                     : std::fopen(path.c_str(), "rb"));
  if (!file) throw system_failure();

  std::string bytes;
  bytes.reserve(no_size ? 0 : size);
  std::array<char, kChunk> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, kChunk, file.get())) {
    if (bytes.size() + count > limit) throw too_large(limit);
    bytes.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) throw system_failure();
  return bytes;
}

std::optional<std::string> take_gzip_member(std::string_view& bytes, std::size_t limit) {
  if (!bytes.starts_with("\x1f\x8b")) return std::nullopt;
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  const auto room = std::make_unique_for_overwrite<char[]>(limit);
  std::size_t used = 0;
  std::size_t size = 0;
  if (libdeflate_gzip_decompress_ex(inflater.get(), bytes.data(), bytes.size(), room.get(), limit, &used,
                                    &size) != LIBDEFLATE_SUCCESS)
    return std::nullopt;
  bytes.remove_prefix(used);
  return std::string(room.get(), size);
}

std::string unpack_text(std::string bytes, std::size_t limit) {
  if (bytes.starts_with("\x1f\x8b")) bytes = gunzip(bytes, limit);
  if (bytes.starts_with("\xff\xfe")) return from_utf16(bytes);
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace fabscope
