#pragma once

#include "graph/action.h"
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
int backup(const Options& options);
// The command of a form that has a `change`.
int submit_form(const Options& options, const query::Route& form);
int run_watches(const Options& options);
int congestion(const Options& options, const query::Route& route);
// With no verb, it shows the ports.
int port(const Options& options, std::optional<Verb> verb);

// From a server, a database, or sources that are read now and kept for just this question.
query::Json ask(const Options& options, const query::Question& question);
// Posts a form to the server, or applies it to the database.
query::Json post(const Options& options, std::string_view command, const query::Question& question);

// The question for a route, with the command's own parameters.
query::Question question_for(std::string_view route, const Options& options);
// As JSON if there is no rendering.
void print_answer(const query::Json& answer, const query::Rendering* rendering, bool all);

// Shared by scan and status: the question that `style` needs answered, and the exit status of its answer.
query::Question topology_question(const Options& options, const query::Style& style);
int exit_status(const query::Json& topology);

}  // namespace fabscope
