#pragma once

#include <iosfwd>

#include "query/questions.h"

namespace fabscope::query::slurm {

// Where a file in use came with the question, these three write the changes instead.
void write_tree(const Json& answer, const Style& style, std::ostream& out);
void write_blocks(const Json& answer, const Style& style, std::ostream& out);
void write_yaml(const Json& answer, const Style& style, std::ostream& out);

void write_drain_table(const Json& answer, const Style& style, std::ostream& out);
void write_drain_csv(const Json& answer, const Style& style, std::ostream& out);
void write_scontrol(const Json& answer, const Style& style, std::ostream& out);
void write_host_list(const Json& answer, const Style& style, std::ostream& out);

}  // namespace fabscope::query::slurm
