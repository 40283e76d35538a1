#include "query/admin/records.h"

#include <fmt/core.h>

#include "api/agent.h"
#include "base/error.h"
#include "query/editor.h"
#include "query/parameters.h"

namespace fabscope::query {
namespace {

template <class Body>
Body body_of(const Parameters& asked) {
  try {
    return from_json<Body>(asked.uploaded_text());
  } catch (const Error& error) {
    throw error.in("the body");
  }
}

const std::string& short_text(const std::string& text, const char* key) {
  constexpr std::size_t kLongest = 1024;
  if (text.size() > kLongest)
    throw Error(fmt::format("{} is longer than the limit of {} bytes", key, kLongest));
  return text;
}

api::Recorded record(const Parameters& asked) {
  const auto body = body_of<api::ActionRecord>(asked);
  Action action{body.time,
                body.verb,
                {},
                short_text(body.user, "user"),
                short_text(body.reason, "reason"),
                short_text(body.detail, "detail"),
                short_text(body.failure, "failure")};
  for (const api::ActionTarget& item : body.targets) {
    Target& target = action.targets.emplace_back(
        Target{item.fabric, {short_text(item.device, "device"), short_text(item.port, "port")}});
    for (const auto& [counter, count] : item.wiped) target.wiped.set(counter, {count});
  }
  if (action.user.empty() || action.targets.empty()) throw Error("an action needs a user and targets");
  if (const std::string& caller = asked.context().user; !caller.empty() && caller != action.user)
    action.user =
        caller.starts_with(action.user + " (") ? caller : fmt::format("{} (by {})", action.user, caller);
  // It is matched with samples by its time, and the sender's clock may be wrong. A failure names the time
  // that this gives.
  const Time now = asked.context().now;
  if (action.failure.empty() && std::chrono::abs(action.time - now) > std::chrono::seconds{3})
    action.time = now;
  refuse_future(action.time, now);
  asked.editor().commit("", [&](Engine& engine) { return engine.record(action); });
  return {action.time, action.targets.size()};
}

api::Annotated annotate(const Parameters& asked) {
  std::vector<Annotation> annotations;
  for (const api::LinkNote& note : body_of<api::LinkNotes>(asked).notes) {
    if (note.code != Reason::congested && note.code != Reason::pcc)
      Parameters::reject("code", std::string(name_of(note.code)), "congested or pcc");
    annotations.push_back(
        {note.link,
         {note.code, short_text(note.text, "text"), note.end == api::EndName::b ? End{1} : End{0}}});
  }
  asked.editor().commit(asked.context().user,
                        [&](Engine& engine) { return engine.annotate(annotations, asked.context().now); });
  return {annotations.size()};
}

}  // namespace

api::Request request_to_record(const Action& action) {
  api::ActionRecord body{action.time, action.verb, action.user, action.reason, action.detail, action.failure};
  for (const Target& target : action.targets) {
    body.targets.push_back({target.fabric, target.port.device, target.port.port});
    target.wiped.for_each(
        [&](Counter counter, Count count) { body.targets.back().wiped[counter] = count.value; });
  }
  return {{"actions"}, {}, to_json(body), "POST"};
}

api::Request request_to_annotate(const std::vector<Annotation>& annotations) {
  api::LinkNotes body;
  for (const auto& [link, note] : annotations)
    body.notes.push_back(
        {link, note.end == End{1} ? api::EndName::b : api::EndName::a, note.code, note.text});
  return {{"annotations"}, {}, to_json(body), "POST"};
}

template <>
std::vector<Route> routes_of<Feature::records>() {
  return {{.method = "POST",
           .path = "actions",
           .summary = "Record what fabscope port is doing elsewhere; this changes no port",
           .handler = handler<record>(),
           .upload = "action",
           .descriptions = {{"action", "The action, in JSON"}},

           .may_begin = true,
           .keeps_its_user = true},
          {.method = "POST",
           .path = "annotations",
           .summary = "Put what PCC records showed on links, as notes",
           .handler = handler<annotate>(),
           .upload = "notes",
           .descriptions = {{"notes", "The notes, in JSON"}},

           .keeps_its_user = true}};
}

}  // namespace fabscope::query
