#pragma once

#include <memory>
#include <string>

// Opens a database without changing it or making any file beside it. Private to the storage.
namespace fabscope::storage {

class Handle;

class ReadOnlyFile {
 public:
  // Throws Error. While it lasts, a writer that has not begun yet waits.
  explicit ReadOnlyFile(std::string path);
  ReadOnlyFile(const ReadOnlyFile&) = delete;
  ReadOnlyFile& operator=(const ReadOnlyFile&) = delete;
  ~ReadOnlyFile();

  // The handle must not outlive this. Throws what SQLite throws.
  std::unique_ptr<Handle> open() const;

 private:
  std::string path_;
  int lock_ = -1;  // held while no writer has the file
  bool has_log_ = false;
};

// Takes the file's first byte, which SQLite never locks, for readers (F_RDLCK) or for a writer (F_WRLCK); or
// gives it up (F_UNLCK). Returns whether it could.
bool lock_first_byte(int file, short type);

}  // namespace fabscope::storage
