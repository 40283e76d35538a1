#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "query/questions.h"
#include "src/options.h"

namespace fabscope {

// Talks to the server at --server, over one connection for as long as that lasts. One thread at a time.
class Client {
 public:
  // Throws Error if the token cannot be read.
  explicit Client(const Options& options);

  // By GET or else POST. Throws Error with the server's own words.
  query::Json ask(const query::Question& question, bool post = false);

  struct Answer {
    long status = 0;
    std::string body;
    std::optional<Time> date;  // by the server's clock, to the second
  };
  // A GET, or with a gzipped body a POST. Throws Error only if no answer came.
  Answer request(const std::string& target, const std::string* body, Duration limit,
                 const std::stop_token& stop = {});
  // Why an answer is not the one hoped for.
  std::string explain(const Answer& answer) const;

 private:
  std::string url_;
  std::string token_;
  std::string ca_file_;
  std::shared_ptr<void> curl_;
};

}  // namespace fabscope
