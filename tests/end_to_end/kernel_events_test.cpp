#include "support/sysfs_fixture.h"

// An agent that reads once an hour, and hears of changes from the real kernel, in namespaces of its own.

namespace fabscope::test {
namespace {

class HeardFromTheKernel : public testing::Test {
 protected:
  void SetUp() override {
    if (const Ran ran = shell.run("lldp-pair can"); ran.status != 0)
      GTEST_SKIP() << "making network namespaces needs root. " << ran.err;
  }

  // In the script, `start OPTION...` runs a server and an agent without privileges on host a, and
  // `becomes STATUS` waits until their one link has it.
  std::string run(const std::string& script) const {
    shell.write("script", R"sh(
      ask() { on a curl -s "127.0.0.1:9780/api/v1/$1" | jq -r "$2"; }
      status() { ask links '[.items[].status] | join(" ")'; }
      becomes() { for _ in $(seq 300); do [[ $(status) == "$1" ]] && break; sleep 0.1; done; status; }
      start() {
        on a ip link set lo up
        on a fabscope serve --probe none --config $FIXTURES/no-grace.toml 2>server.log &
        until on a curl -so /dev/null 127.0.0.1:9780/readyz; do sleep 0.05; done
        on a sh -c 'echo $$ >agent.pid; exec "$@"' - \
          setpriv --bounding-set -all fabscope agent --server http://127.0.0.1:9780 --interval 1h "$@" 2>agent.log &
      }
    )sh" + script);
    const Ran ran = shell.run("timeout 200 lldp-pair run '. ./script'");
    return ran.out + ran.err;
  }

  // Host a gets the RDMA adapters and the interfaces of `sys`.
  std::string run_with_adapter(const std::string& script) const {
    return run("on a mount --bind root/sys /sys; mkfifo events\n" + script);
  }

  Shell shell;
  FakeSysfs sys{shell.path("root")};
  const std::string function = sys.adapter(sys.bridge("", "0000:00:01.0"), "0000:01:00.0");
  const std::string adapter = sys.rdma(function, "mlx5_0", "0002:c903:0000:0001");
  const std::string take_port_down = fmt::format(
      "echo '1: DOWN' >root{0}/ports/1/state; echo '2: Polling' >root{0}/ports/1/phys_state\n", adapter);
};

TEST_F(HeardFromTheKernel, ALinkFailsAndRecovers) {
  EXPECT_EQ(run(R"sh(start --interface a0; becomes healthy
                     ask coverage '.items[] | select(.source == "ethernet@a").events'
                     on b ip link set b0 down; becomes failed
                     on b ip link set b0 up; becomes healthy)sh"),
            "healthy\nkernel\nfailed\nhealthy");
}

TEST_F(HeardFromTheKernel, ContainersInterfacesCauseNoReading) {
  EXPECT_EQ(run(R"sh(start --probe ethernet --interface a0; becomes healthy; sleep 1
                     first=$(ask topology .time)
                     for i in 1 2 3; do on a ip link add c$i up type veth peer name d$i; on a ip link del c$i; done
                     sleep 1; [[ $first == 2* && $(ask topology .time) == "$first" ]] && echo none)sh"),
            "healthy\nnone");
}

TEST_F(HeardFromTheKernel, AChangeWhoseMessageWasDroppedIsFound) {
  EXPECT_EQ(run(R"sh(start --probe ethernet --interface a0; becomes healthy
                     on a ip link add c type veth peer name d
                     kill -STOP $(<agent.pid)
                     for i in $(seq 4000); do echo "link set c mtu $((1000 + i))"; done | on a ip -batch -
                     on a ip link set a0 down
                     kill -CONT $(<agent.pid); becomes disabled
                     on a awk '$2 == 0 && $4 == "00000001" && $9 > 0 { print "dropped"; exit }' /proc/net/netlink
                     on a ip link set a0 up; becomes healthy)sh"),
            "healthy\ndisabled\ndropped\nhealthy");
}

TEST_F(HeardFromTheKernel, AnInfinibandPortWithoutIpoibIsHeardThroughVerbs) {
  EXPECT_EQ(
      run_with_adapter(R"(LD_LIBRARY_PATH=$BUILD/tests/verbs start --probe rdma; becomes healthy; sleep 1
                                ask coverage '.items[].events'; )" +
                       take_port_down + R"(
                             python3 -c 'import os, struct; os.write(1, struct.pack("QII", 1, 10, 0))' 1<>events
                             becomes failed)"),
      "healthy\nkernel\nfailed");
}

TEST_F(HeardFromTheKernel, AnInfinibandPortIsHeardThroughItsIpoibInterface) {
  sys.interface(function, "ib0", {{"type", "32"}, {"dev_port", "0"}});
  EXPECT_EQ(run_with_adapter(R"(on a ip link add ib0 up type veth peer name far
                                start --probe rdma; becomes healthy; sleep 1; ask coverage '.items[].events'; )" +
                             take_port_down + "on a ip link set ib0 down; becomes failed"),
            "healthy\nkernel\nfailed");
}

// The kernel passes an event that is sent to it on to the listeners of that network namespace alone.
TEST_F(HeardFromTheKernel, APortThatIsNotHeardSaysSoAndAUeventBringsAReading) {
  shell.write("uevent.py", R"(import socket, struct
event = b"unbind@/devices/pci0000:00/0000:01:00.0\0ACTION=unbind\0SUBSYSTEM=pci\0"
socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 15).sendto(struct.pack("IHHII", 16 + len(event), 16, 1, 0, 0) + event, (0, 0))
)");
  EXPECT_EQ(run_with_adapter("start --probe rdma; becomes healthy; ask coverage '.items[].events'; " +
                             take_port_down + "on a python3 uevent.py; becomes failed"),
            "healthy\nnone\nfailed");
}

}  // namespace
}  // namespace fabscope::test
