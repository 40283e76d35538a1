#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>

#include "probes/infiniband/umad_library.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kPortable = BUILD_FOLDER "/portable/x86_64/fabscope";

std::string old_glibc(const std::string& machine) {
  return fmt::format("{0}/portable/{1}/glibc/{1}-conda-linux-gnu/sysroot", BUILD_FOLDER, machine);
}

// Put before a program, this has the loader of glibc 2.28 run it, with no library but that glibc's.
std::string on_old_glibc() {
  return fmt::format("{0}/lib64/ld-2.28.so --inhibit-cache --library-path {0}/lib64 ", old_glibc("x86_64"));
}

class Package : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(kPortable))
      GTEST_SKIP() << "`./run test` links the portable program, given micromamba and a network";
  }

  void make(const std::string& kind) const {
    const Ran made = shell.run(TESTS_FOLDER "/../packaging/make-packages $BUILD x86_64 . " + kind);
    if (made.status != 0) throw std::runtime_error(made.err);
  }

  void make_certificate() const {
    shell.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem");
  }

  void expect_it_works(const std::string& program) const {
    shell.run("cp $FIXTURES/small.net .; tar -cJf dump.tar.xz small.net");
    for (const char* dump : {"small.net", "dump.tar.xz"})
      EXPECT_THAT(shell.out(program + " scan --from " + dump), HasSubstr("healthy")) << dump;
    const Ran refused = shell.run(program + " scan --from missing.net");  // an exception unwinds
    EXPECT_EQ(refused.status, 3);
    EXPECT_THAT(refused.err, HasSubstr("missing.net"));

    make_certificate();
    Daemon demo(shell, program + " demo --adapters 16 --gpu-hosts 0 --tls-cert cert.pem --tls-key key.pem");
    EXPECT_EQ(shell.await("curl -s --cacert cert.pem $URL/readyz | jq -r .status", "ok"), "ok");
    EXPECT_EQ(shell.out("curl -s --cacert cert.pem $URL/ | grep -ci '<!doctype html>'"), "1");
    EXPECT_THAT(shell.out("curl -s --cacert cert.pem $URL/metrics"), HasSubstr("# TYPE fabscope_"));
    EXPECT_THAT(shell.out(program + " status --server $URL --ca-file cert.pem"), HasSubstr("SIMULATED"));
    EXPECT_EQ(demo.stop(SIGTERM), 0);
  }

  bool can_mount() const { return shell.run("unshare -rm mount -t tmpfs none /etc").status == 0; }

  // Runs a script as the root of a system whose /etc, /run and /usr/local are nearly empty, and vanish with
  // it.
  Ran on_a_bare_system(const std::string& script) const {
    shell.write("script", R"(for folder in /etc /run /usr/local; do mount -t tmpfs none $folder; done
                             unset SSL_CERT_FILE SSL_CERT_DIR
                             echo root:x:0:0::/root:/bin/sh >/etc/passwd; echo root:x:0: >/etc/group
                          )" + script);
    return shell.run("unshare -rm bash -e script");
  }

  Shell shell;
};

TEST_F(Package, TheTarballsProgramWorksAloneOnGlibc228) {
  make("tarball");
  shell.run("tar -xf fabscope-*-linux-x86_64.tar.gz --strip-components 2 --wildcards '*/bin/fabscope'");
  EXPECT_EQ(shell.out("objdump -p fabscope | awk '/NEEDED|R.*PATH/ { print $2 }' | LC_ALL=C sort | xargs"),
            "ld-linux-x86-64.so.2 libc.so.6 libdl.so.2 libm.so.6 libpthread.so.0");
  EXPECT_EQ(shell.out(on_old_glibc() + "--list ./fabscope | grep -v 'vdso\\|/sysroot/'"), "");
  expect_it_works(on_old_glibc() + "./fabscope");
}

TEST_F(Package, ItsOwnNetSnmpSpeaksVersion3ToARealAgent) {
  if (shell.run("leaf-spine can").status != 0) GTEST_SKIP() << "making network namespaces needs root";
  shell.write(
      "v3.toml",
      "[snmp]\nswitches = ['10.9.0.[11-12]']\nuser = 'watcher'\nauth = 'sha-256'\nauth_file = 'auth'\n"
      "privacy_file = 'privacy'");
  EXPECT_THAT(shell.out(fmt::format("leaf-spine run '{}{} scan --probe snmp --config v3.toml'",
                                    on_old_glibc(), kPortable)),
              HasSubstr("10 healthy"));
}

TEST_F(Package, TheTarballForArmWorksOnGlibc228AndWithPagesOf64Kilobytes) {
  if (shell.run("tar -xf \"$(ls -t $BUILD/fabscope-*-linux-aarch64.tar.gz | head -1)\" --strip-components 1")
          .status != 0)
    GTEST_SKIP() << "`./run package aarch64` makes the tarball that this tests";
  EXPECT_EQ(shell.out("readelf -lW bin/fabscope | awk '$1 == \"LOAD\" { print $NF }' | uniq"), "0x10000");
  expect_it_works(fmt::format("qemu-aarch64 -L {} bin/fabscope", old_glibc("aarch64")));
  // qemu-user imitates large pages only in part. It cannot load that glibc's libraries for any program, and
  // its SVE instructions fault on the end of the loader's last page. So this takes Debian's glibc, and no
  // SVE.
  const std::string large_pages = "qemu-aarch64 -p 65536 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu ";
  ASSERT_THAT(shell.out(large_pages + "-E LD_SHOW_AUXV=1 bin/fabscope --version"),
              ContainsRegex("AT_PAGESZ: +65536"));
  expect_it_works(large_pages + "bin/fabscope");
}

TEST_F(Package, WhatGlibc228LacksIsStoodInFor) {
  const Ran linked =
      shell.run(fmt::format("cc --sysroot={0} -B{0}/usr/lib64 -L{0}/usr/lib64 $(find "
                            "$BUILD/tests/CMakeFiles/old_glibc_check.dir -name '*.o') "
                            "-Wl,--wrap=syscall -ldl -lpthread -o check",
                            old_glibc("x86_64")));
  ASSERT_EQ(linked.status, 0) << linked.err;
  for (const std::string& loader : {on_old_glibc(), std::string()}) {
    EXPECT_EQ(shell.out(loader + "./check"),
              "free mutex: got it\nheld mutex: timed out\nquiet condition: timed out\n"
              "signalled condition: got it\ndescriptors left: 1")
        << loader;
  }
}

TEST_F(Package, TheHostsLibibumadIsPreferredAndTheBundledOneSweepsWithoutIt) {
  ASSERT_EQ(shell.run("sim start sim $FIXTURES/small.net").status, 0);
  const auto scan = [&](const std::string& settings) {
    return shell.out(fmt::format("{} sim run sim {} scan --probe infiniband --format csv | cut -d, -f1-4",
                                 settings, kPortable));
  };
  // madmeter stands before the host's copy, and cannot see what goes through the bundled one.
  const std::string by_hosts = scan("MADMETER_OUT=hosts.json");
  const std::string by_bundled = scan("MADMETER_OUT=bundled.json SIM_PRELOAD=$BUILD/tests/libhide_umad.so");
  shell.run("sim stop sim");
  EXPECT_THAT(by_hosts, HasSubstr("healthy"));
  EXPECT_EQ(by_bundled, by_hosts);
  EXPECT_EQ(shell.out("jq '.smp > 0' hosts.json"), "true");
  EXPECT_EQ(shell.read("bundled.json"), "");
}

TEST_F(Package, AHostsLibibumadThatLacksAFunctionIsPassedOver) {
  if (std::filesystem::exists("/sys/class/infiniband")) GTEST_SKIP() << "this would sweep a real fabric";
  const std::string scan = fmt::format("{} scan --probe infiniband", kPortable);
  const Ran ran = shell.run("cp $BUILD/tests/libdeny_umad.so libibumad.so.3; LD_LIBRARY_PATH=$PWD " + scan);
  EXPECT_EQ(ran.status, 3);
  EXPECT_EQ(ran.err, shell.run(scan).err);
}

TEST_F(Package, TrustsTheAuthoritiesOfEachDistributionAndIgnoresItsOpenSslSettings) {
  if (!can_mount()) GTEST_SKIP() << "this user cannot make a mount namespace";
  make_certificate();
  const Daemon server(shell,
                      "fabscope serve --from $FIXTURES/small.net --tls-cert cert.pem --tls-key key.pem");
  shell.write("openssl.cnf", "openssl_conf = a\n[a]\nalg_section = b\n[b]\ndefault_properties = fips=yes\n");
  const auto ask = [&](const std::string& bundle, const std::string& options = "") {
    const Ran ran = on_a_bare_system(fmt::format(
        "install -D cert.pem {}; install -D -t /etc/ssl openssl.cnf; {} status --server $(<.url) {}", bundle,
        kPortable, options));
    return ran.out + ran.err;
  };
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt",
                             "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem"})
    EXPECT_THAT(ask(bundle), HasSubstr("healthy")) << bundle;
  EXPECT_THAT(ask("/etc/elsewhere.pem"), HasSubstr("self-signed certificate"));
  shell.run("openssl req -x509 -key key.pem -subj /CN=other -out other.pem");
  EXPECT_THAT(ask("/etc/ssl/ca-bundle.pem", "--ca-file other.pem"), HasSubstr("self-signed certificate"));
}

TEST_F(Package, TheTarballsScriptInstallsTheServicesAndKeepsSettingsOnAnUpgrade) {
  if (!can_mount()) GTEST_SKIP() << "this user cannot make a mount namespace";
  if (std::filesystem::exists("/usr/bin/fabscope")) GTEST_SKIP() << "the script refuses beside a package";
  make("tarball");
  shell.run("tar -xf fabscope-*.tar.gz");
  const Ran ran = on_a_bare_system(R"(
      fabscope-*/install >log; echo mine | tee /etc/default/fabscope >/etc/fabscope/fabscope.toml; fabscope-*/install >log
      id -gn fabscope; cat /etc/default/fabscope /etc/fabscope/fabscope.toml; ls /etc/udev/rules.d
      grep -ho '^ExecStart=[^ ]*' /etc/systemd/system/fabscope{,-agent}.service
      /usr/local/bin/fabscope --version >log; test -x /usr/local/share/fabscope/slurm/prolog)");
  EXPECT_EQ(ran.status, 0) << ran.err;
  EXPECT_EQ(ran.out,
            "fabscope\nmine\nmine\n80-fabscope.rules\nExecStart=/usr/local/bin/fabscope\nExecStart=/usr/"
            "local/bin/fabscope");
}

TEST_F(Package, TheDebHasNoErrorByLintianAndWorksUnpacked) {
  make("deb");
  const Ran lintian = shell.run("lintian --allow-root --fail-on error fabscope_*.deb");
  EXPECT_EQ(lintian.status, 0) << lintian.out << lintian.err;
  EXPECT_EQ(shell.out("dpkg-deb -f fabscope_*.deb Depends"), "acl, adduser, libc6 (>= 2.28), udev");
  EXPECT_EQ(shell.out("dpkg-deb -x fabscope_*.deb root; cd root; find etc lib -type f | LC_ALL=C sort"),
            "etc/default/fabscope\netc/fabscope/fabscope.toml\nlib/systemd/system/fabscope-agent.service\n"
            "lib/systemd/system/fabscope.service\nlib/udev/rules.d/80-fabscope.rules");
  expect_it_works("root/usr/bin/fabscope");
}

TEST_F(Package, RpmQueriesAndUnpacksTheRpm) {
  make("rpm");
  const auto query = [&](const std::string& what) {
    return shell.out("rpm --dbpath $PWD/db -qp fabscope-*.x86_64.rpm " + what);
  };
  EXPECT_EQ(query("--qf '%{NAME} %{ARCH} %{PAYLOADCOMPRESSOR}'"), "fabscope x86_64 xz");
  EXPECT_EQ(query("--requires | grep -v '^rpmlib' | LC_ALL=C sort -u"),
            "/bin/sh\n/usr/sbin/groupadd\n/usr/sbin/useradd\nacl\nglibc >= 2.28");
  EXPECT_EQ(query("--qf '[%{FILEFLAGS:fflags} %{FILENAMES}\\n]' | grep ^c"),
            "cn /etc/default/fabscope\ncn /etc/fabscope/fabscope.toml");
  EXPECT_EQ(query("--list | grep -v fabscope"), "");  // it owns no folder of the system's
  EXPECT_EQ(query("--list | grep ^/usr/lib"),
            "/usr/lib/systemd/system/fabscope-agent.service\n/usr/lib/systemd/system/fabscope.service\n"
            "/usr/lib/udev/rules.d/80-fabscope.rules");
  EXPECT_EQ(shell.out("rpm2cpio fabscope-*.rpm | cpio -id --quiet; " + on_old_glibc() +
                      "usr/bin/fabscope --version"),
            shell.out("fabscope --version"));

  if (!can_mount()) GTEST_SKIP() << "this user cannot make a mount namespace for the scriptlets";
  for (const char* scriptlet : {"PREIN", "POSTIN", "PREUN", "POSTUN"})
    query(fmt::format("--qf '%{{{0}}}' >{0}", scriptlet));
  // An installation, an upgrade and a removal, with the arguments that rpm gives.
  const Ran ran = on_a_bare_system(R"(
      mkdir -p /run/systemd/system /usr/local/bin; PATH=/usr/local/bin:$PATH
      printf '#!/bin/sh\n[ $1 = daemon-reload ] || echo $*' >/usr/local/bin/systemctl; chmod +x /usr/local/bin/systemctl
      sh PREIN 1; sh POSTIN 1; id -gn fabscope
      sh PREIN 2; sh POSTIN 2; sh PREUN 1; sh POSTUN 1
      sh PREUN 0; sh POSTUN 0)");
  EXPECT_EQ(ran.status, 0) << ran.err;
  EXPECT_EQ(ran.out,
            "fabscope\ntry-restart fabscope.service fabscope-agent.service\n"
            "disable --now fabscope.service fabscope-agent.service");
}

TEST_F(Package, EveryLinkedLibraryHasItsLicenceAndTheLgplOnesTheirSources) {
  make("tarball sources");
  shell.run("tar -xf fabscope-*-linux-*.tar.gz --strip-components 4 --wildcards '*/doc/fabscope/licenses'");
  EXPECT_EQ(shell.out(R"(
      for package in $(grep -o ' /usr/lib/[^ ]*\.a' $BUILD/portable/x86_64/build.ninja | sort -u | xargs dpkg -S | cut -d: -f1); do
        test -s licenses/$(dpkg-query -W -f '${source:Package}' $package).copyright && echo present || echo $package
      done | sort -u)"),
            "present");
  EXPECT_EQ(shell.out("grep -oh 'common-licenses/[A-Za-z0-9.-]*[[:alnum:]]' licenses/*.copyright | sort -u | "
                      "(cd licenses; xargs ls 2>&1 >/dev/null)"),
            "");
  const std::string sources = shell.out("tar -tf fabscope-*-sources.tar.gz");
  for (const char* name : {"/lgpl/libcsv_", "/lgpl/nettle_", "/src/main.cpp", "/packaging/portable/link"})
    EXPECT_THAT(sources, HasSubstr(name));
  EXPECT_THAT(sources, Not(HasSubstr("node_modules")));
}

TEST(UmadLibrary, NamesTheHostsFile) {
  EXPECT_THAT(infiniband::umad_library().host_file, ContainsRegex("^/.*/libibumad.so.3$"));
}

TEST(Run, SaysWhatToDoOnAnotherSystem) {
  const Shell shell;
  shell.write("os-release", "ID=rocky\n");
  const Ran ran = shell.run("OS_RELEASE=os-release " TESTS_FOLDER "/../run --version");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, HasSubstr("Run `./run package` on Debian 12"));
}

}  // namespace
}  // namespace fabscope::test
