#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace fabscope::storage {

// An open database that remembers the statements which run for every snapshot, so that each is compiled
// once. Private to the storage.
class Handle : public SQLite::Database {
 public:
  using SQLite::Database::Database;

  // The same object for the same text.
  SQLite::Statement& prepared(std::string_view sql) {
    if (const auto known = kept_.find(sql); known != kept_.end()) return known->second;
    return kept_.try_emplace(std::string(sql), *this, std::string(sql)).first->second;
  }

  // At its end, the kept statements let go of their rows and values, which would hold up a checkpoint.
  struct Use {
    Handle& handle;
    ~Use() {
      for (auto& [sql, statement] : handle.kept_) {
        statement.tryReset();
        statement.clearBindings();
      }
    }
  };

 private:
  std::map<std::string, SQLite::Statement, std::less<>> kept_;
};

}  // namespace fabscope::storage
