#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <optional>

#include "end_to_end/swept.h"
#include "support/lab.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;

class Owning : public Swept {
 protected:
  Owning() {
    shell.await("test -s hook.port && echo up", "up");
    server.emplace(shell, "fabscope serve --probe none --db h.db --webhook http://127.0.0.1:$(<hook.port)");
    post_sweep();
    lab.set_state("leaf1/101", PortState::down);
    for (int sweep = 0; sweep < 3; ++sweep) post_sweep();
    id = shell.out("fabscope incidents --server $URL --format json | jq -r '.items[0].id'");
  }

  // As someone who states that name.
  std::string post_as(const std::string& name, const std::string& verb,
                      const std::string& body = "{}") const {
    return shell.out(fmt::format(
        "curl -s -H 'Fabscope-User: {}' -d '{}' $URL/api/v1/incidents/{}/{} | jq -r '.detail // .owner'",
        name, body, id, verb));
  }
  std::string run(const std::string& command) const {
    return shell.out("FABSCOPE_SERVER=$URL fabscope " + command);
  }

  const Background sink{shell, "webhook-sink hook"};
  std::optional<Daemon> server;
  std::string id;
};

TEST_F(Owning, AnIncidentIsTakenHandedOverAndGivenUpWithWhoAndWhen) {
  EXPECT_EQ(post_as("ana", "ack", R"({"note": "reseating\nit"})"), "ana");
  EXPECT_EQ(post_as("ana", "ack"), "ana");
  EXPECT_THAT(post_as("ben", "ack"), HasSubstr("ana has had it since"));
  EXPECT_THAT(run("incidents"), HasSubstr("[taken by ana] "));
  EXPECT_THAT(
      run(fmt::format("assign {} technicians --note 'ticket 7'", id.substr(0, 4))),
      testing::AllOf(HasSubstr("ana took it. reseating"), HasSubstr("It went to technicians. ticket 7")));
  EXPECT_THAT(run("report --since 2025-01-01 --format markdown"), HasSubstr("taken by technicians"));
  EXPECT_THAT(run("show " + id.substr(0, 6)), HasSubstr("ticket 7"));
  run(fmt::format("note {} '=cmd|x'", id));
  EXPECT_EQ(post_as("ben", "unack"), "null");
  server->stop(SIGTERM);
  EXPECT_EQ(
      shell.out(fmt::format(
          "fabscope incidents {} --db h.db --format json | jq -c '[.notes[] | [.act, .owner, .text]]'", id)),
      R"([["took","ana","reseating it"],["took","technicians","ticket 7"],["noted",null,"=cmd|x"],["released",null,null]])");
  EXPECT_EQ(shell.out(fmt::format(
                "fabscope incidents {} --db h.db --format json | jq -r '.notes[3].user[:3]'", id)),
            "ben");
}

TEST_F(Owning, ThePastShowsNoOwnerOfToday) {
  post_as("ana", "ack");
  EXPECT_EQ(run(fmt::format("incidents {} --at 1h --format json | jq -c '[.owner, .notes]'", id)),
            "[null,[]]");
}

TEST_F(Owning, ThoseWhoWerePagedHearOfTheOwner) {
  const std::string told = "jq -r '.status + \":\" + .incident.owner' hook.log | xargs";
  ASSERT_EQ(shell.await(told, "firing:"), "firing:");
  post_as("ana", "ack");
  EXPECT_EQ(shell.await(told, "firing: changed:ana"), "firing: changed:ana");
  run(fmt::format("silence {} --for 1h --reason work", id));
  EXPECT_EQ(shell.await(told, "firing: changed:ana silenced:ana"), "firing: changed:ana silenced:ana");
}

TEST_F(Owning, AnIncidentsSilenceHoldsAsItGrowsAndCoversNoOther) {
  lab.power("gpu3", false);
  lab.power("spine1", false);
  for (int sweep = 0; sweep < 3; ++sweep) post_sweep();
  const std::string outage = run("incidents --format json | jq -r '.items[0].id'");
  EXPECT_THAT(run(fmt::format("silence --incident {} --hosts gpu1 --for 1h --reason work", outage)),
              HasSubstr("leaves no room"));
  EXPECT_THAT(run(fmt::format("silence --incident {} --for 1h --reason work", outage)),
              HasSubstr("incident " + outage));
  lab.set_state("leaf1/1", PortState::down);
  for (int sweep = 0; sweep < 3; ++sweep) post_sweep();
  EXPECT_EQ(run("incidents --format json | jq -r '.items[] | select(.silenced).id'"), outage);
  EXPECT_NE(run("incidents --format json | jq '.items | length'"), "1");
}

TEST_F(Owning, TheSameSilenceAgainIsOneThatLastsToTheLaterEnd) {
  const auto silence = [&](const std::string& options) {
    return run("silence --format json " + options +
               " | jq -r '[.id, (.ends[:19] + \"Z\" | fromdate) - now > 7000] | @csv'");
  };
  EXPECT_EQ(silence("--hosts gpu1 --reason work --for 1h"), "1,false");
  EXPECT_EQ(silence("--hosts gpu1 --reason work --for 2h"), "1,true");
  EXPECT_EQ(silence("--hosts gpu1 --reason work --for 1h"), "1,true");
  EXPECT_EQ(silence("--hosts gpu1 --reason other --for 1h"), "2,false");
  EXPECT_EQ(silence("--hosts gpu2 --reason work --for 1h"), "3,false");
  EXPECT_EQ(silence("--hosts gpu1 --reason work --for 1h --starts $(date -ud +5hours +%FT%TZ)"), "4,true");
  run("silence --end 1");
  EXPECT_EQ(silence("--hosts gpu1 --reason work --for 1h"), "5,false");
}

TEST_F(Owning, AnIdThatFitsNothingOrANoteThatIsTooLongChangesNothing) {
  EXPECT_THAT(run("ack izz"), HasSubstr("no incident 'izz'"));
  EXPECT_THAT(run("ack i"), HasSubstr("no incident 'i'"));
  EXPECT_THAT(run(fmt::format("ack {} --note {}", id, std::string(4001, 'x'))),
              HasSubstr("limit of 4000 bytes"));
  EXPECT_EQ(run(fmt::format("incidents {} --format json | jq -c '[.owner, .notes]'", id)), "[null,[]]");
}

}  // namespace
}  // namespace fabscope::test
