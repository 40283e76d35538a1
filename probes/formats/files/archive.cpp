#include "probes/formats/files/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "probes/formats/files/content.h"

namespace fabscope {
namespace {

std::string content_of(archive* reader, std::size_t limit) {
  std::string content;
  std::array<char, 1 << 16> chunk{};
  while (const la_ssize_t count = archive_read_data(reader, chunk.data(), chunk.size())) {
    if (count < 0) throw archive_failure(reader);
    if (content.size() + count > limit) throw too_large(limit);
    content.append(chunk.data(), count);
  }
  return content;
}

}  // namespace

ArchiveReader archive_reader() {
  ArchiveReader reader(archive_read_new(), archive_read_free);
  // Not "all", which would start other programs for the rarer kinds.
  for (const auto support :
       {archive_read_support_filter_gzip, archive_read_support_filter_bzip2, archive_read_support_filter_xz,
        archive_read_support_filter_zstd, archive_read_support_format_tar, archive_read_support_format_zip})
    support(reader.get());
  return reader;
}

Error archive_failure(archive* reader, const char* what) {
  const char* cause = archive_error_string(reader);
  return Error(cause ? fmt::format("{}: {}", what, printable(cause)) : what);
}

archive_entry* next_entry(archive* reader) {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(reader, &entry);
  if (status == ARCHIVE_EOF) return nullptr;
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) throw archive_failure(reader);
  return entry;
}

void check_unpacked(std::size_t bytes, std::size_t limit) {
  const std::size_t most = 4 * limit;
  if (bytes > most) throw too_large(most, " once unpacked");
}

bool is_archive(std::string_view bytes) {
  // Asking costs a third of reading an agent's report, and the header of a tar has zeros.
  if (bytes.starts_with('{') && bytes.substr(0, 512).find('\0') == std::string_view::npos) return false;
  const ArchiveReader reader = archive_reader();
  archive_entry* entry = nullptr;
  return archive_read_open_memory(reader.get(), bytes.data(), bytes.size()) == ARCHIVE_OK &&
         archive_read_next_header(reader.get(), &entry) != ARCHIVE_EOF;
}

void for_each_member(std::string_view bytes, std::size_t limit,
                     const std::function<void(const std::string& name, std::string content)>& take) {
  const ArchiveReader reader = archive_reader();
  if (archive_read_open_memory(reader.get(), bytes.data(), bytes.size()) != ARCHIVE_OK)
    throw archive_failure(reader.get());
  constexpr std::size_t kLeastCharged = 16 << 10;
  std::size_t unpacked = 0;
  while (archive_entry* entry = next_entry(reader.get())) {
    const char* path = archive_entry_pathname(entry);
    const std::string name = printable(std::string_view(path ? path : "(no name)").substr(0, 200));
    std::string content;
    try {
      content = content_of(reader.get(), limit);
    } catch (const Error& error) {
      throw error.in(name);
    }
    unpacked += std::max(content.size(), kLeastCharged);
    check_unpacked(unpacked, limit);
    if (archive_entry_filetype(entry) == AE_IFREG) take(name, std::move(content));
  }
}

}  // namespace fabscope
