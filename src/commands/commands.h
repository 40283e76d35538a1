#pragma once

#include "query/questions.h"
#include "query/render/render.h"
#include "src/options.h"

// Each command returns its exit status, and throws Error.

namespace fabscope {

int scan(const Options& options);

int serve(const Options& options);
int demo(const Options& options);
int agent(const Options& options);

int status(const Options& options);
int show(const Options& options);
int events(const Options& options);
// The command of a route. `item` is the route that answers when an ID is given, if there is one.
int ask_route(const Options& options, const query::Route& route, const query::Route* item);
int accept(const Options& options);
int silence(const Options& options);
int forget(const Options& options);

// The question for a route, with the command's own parameters.
query::Question question_for(std::string_view route, const Options& options);
// As JSON if there is no rendering.
void print_answer(const query::Json& answer, const query::Rendering* rendering, bool all);

// Shared by scan and status: the question that `style` needs answered, and the exit status of its answer.
query::Question topology_question(const Options& options, const query::Style& style);
int exit_status(const query::Json& topology);

}  // namespace fabscope
