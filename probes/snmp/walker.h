#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "probes/snmp/walk.h"

// Which GETBULK to send one switch next, and what its replies come to. It has no I/O and no clock.

namespace fabscope::snmp {

struct Request {
  std::vector<Oid> after;
  int repetitions = 1;
};

struct Binding {
  Oid name;
  std::optional<Value> value;  // nothing for a type that no column has, or for noSuchInstance
  bool is_end = false;         // endOfMibView
};

struct Reply {
  enum class Outcome {
    answered,
    too_big,
    error,    // of this request
    silence,  // after every retry
    refused,  // no other request would fare better
  };

  Outcome outcome = Outcome::answered;
  std::vector<Binding> bindings;
  std::string why;  // in words that follow the switch's name
};

class Walker {
 public:
  Walker(const std::vector<Table>& tables, int values_per_request);

  bool is_done() const { return parts_.empty(); }
  // Until it is done.
  Request request() const;
  void take(Reply reply);
  // Spoils all the tables that are left.
  void give_up(const std::string& why);

  const Walk& walk() const { return walk_; }

 private:
  struct Cursor {
    Column column;
    Oid last;
    bool is_done = false;
  };
  // Columns of one table that are walked side by side.
  using Part = std::vector<Cursor>;

  Table table() const { return table_of(parts_.front().front().column); }
  // Returns what is wrong with them, if anything is.
  std::string advance(std::vector<Binding> bindings);
  void spoil(const std::string& why);
  void split();

  std::deque<Part> parts_;
  int values_per_request_;
  std::map<Table, std::size_t> values_;
  bool was_silent_ = false;
  Walk walk_;
};

}  // namespace fabscope::snmp
