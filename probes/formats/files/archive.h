#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

struct archive;
struct archive_entry;

// Tar archives, plain or compressed, and zip archives.
namespace fabscope {

using ArchiveReader = std::unique_ptr<archive, int (*)(archive*)>;

// Ready to be opened.
ArchiveReader archive_reader();
// What went wrong, with the library's word for it.
Error archive_failure(archive* reader, const char* what = "the archive is damaged or cut short");
// Null at the end. Throws Error.
archive_entry* next_entry(archive* reader);

bool is_archive(std::string_view bytes);

// All members together may have a few times the limit of one. Throws Error past that.
void check_unpacked(std::size_t bytes, std::size_t limit);

// Calls `take` for each regular file. Throws Error on damage, or for a member of more than `limit` bytes.
void for_each_member(std::string_view bytes, std::size_t limit,
                     const std::function<void(const std::string& name, std::string content)>& take);

}  // namespace fabscope
