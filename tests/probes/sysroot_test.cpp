#include "probes/host/sysroot.h"

#include "probes/host/attributes.h"
#include "support/refusal.h"
#include "support/sysfs_fixture.h"

namespace fabscope::test {
namespace {

using Names = std::vector<std::string>;

class Sysroots : public SysfsTest {
 protected:
  Sysroots() { sys.write("/sys/devices/x", {{"b", "2"}, {"a", "1"}}); }

  // Of an archive that Python's tarfile writes; `add` takes a name and the fields of its header.
  std::string refusal_of(const std::string& entries) const {
    shell.write("make.py", R"(import tarfile
tar = tarfile.open("made.tgz", "w:gz", compresslevel=1)
def add(name, **fields):
    entry = tarfile.TarInfo(name)
    for key in fields: setattr(entry, key, fields[key])
    tar.addfile(entry, open("/dev/zero", "rb") if entry.size else None)
add("sys/a")
)" + entries + "\ntar.close()\n");
    EXPECT_EQ(shell.run("python3 make.py").err, "");
    return refusal_of_file("made.tgz");
  }

  std::string refusal_of_file(const std::string& name) const {
    const std::string text = refusal([&] { open_sysroot(shell.path(name)); });
    return text.substr(text.find(": ") + 1);
  }
};

TEST_F(Sysroots, GiveTheSameFromAFolderAndFromEachKindOfArchive) {
  sys.link("/sys/class/relative", "/sys/devices/x");
  ASSERT_EQ(shell
                .run("cd root/sys/class; ln -s /sys/devices/x absolute; ln -s loop loop; ln -s gone dangling;"
                     "mkfifo fifo; ln ../devices/x/a twin; head -c 2M /dev/zero >large; cd ../../..;"
                     "tar cf plain.tar -C root .; tar czf top.tgz root; mkdir top; cp -a root top")
                .err,
            "");
  for (const char* name : {"root", "top", "plain.tar", "top.tgz"}) {
    SCOPED_TRACE(name);
    const auto root = open_sysroot(shell.path(name));
    EXPECT_EQ(root->list("/sys/class/relative"), (Names{"a", "b"}));
    EXPECT_EQ(root->read("/sys/class/absolute/b"), "2\n");
    EXPECT_EQ(root->read("/sys/class/twin"), "1\n");
    EXPECT_EQ(root->read("/sys/devices/x/a"), "1\n");
    EXPECT_EQ(root->resolve("/sys/class/absolute/../x/a"), "/sys/devices/x/a");
    EXPECT_EQ(root->resolve("/sys/class/dangling"), std::nullopt);
    for (const char* file : {"loop", "dangling", "fifo", "large", "relative", "absent"})
      EXPECT_EQ(root->read(std::string("/sys/class/") + file), std::nullopt) << file;
    EXPECT_EQ(root->list("/sys/class/fifo"), Names{});
  }
}

TEST_F(Sysroots, NeverFollowALinkOutOfAFolder) {
  shell.run(
      "mkdir outside; echo 1 >outside/a; ln -s $PWD/outside root/sys/absolute; ln -s ../../outside "
      "root/sys/up");
  const auto root = open_sysroot(shell.path("root"));
  for (const std::string folder : {"/sys/absolute", "/sys/up", "/../outside"}) {
    EXPECT_EQ(root->read(folder + "/a"), std::nullopt) << folder;
    EXPECT_EQ(root->list(folder), Names{}) << folder;
  }
}

TEST_F(Sysroots, ReadAFolderAfreshEachTime) {
  const auto root = open_sysroot(shell.path("root"));
  shell.run("mv root old");
  sys.write("/sys/devices/x", {{"a", "3"}});
  EXPECT_EQ(read_number(*root, "/sys/devices/x/a"), 3);
}

TEST_F(Sysroots, IgnoreThePaddingThatTarAdds) {
  shell.write("root/sys/padded", std::string("42").append(4094, '\0'));
  EXPECT_EQ(read_number(*open_sysroot(shell.path("root")), "/sys/padded"), 42);
}

TEST_F(Sysroots, RefuseWhatLeadsOutsideAnArchive) {
  EXPECT_EQ(refusal_of("add('sys/../../x')"), " the path 'sys/../../x' leads outside the archive");
  EXPECT_EQ(refusal_of("add('/x')"), " the path '/x' leads outside the archive");
  for (const auto& [type, target] :
       {std::pair("SYMTYPE", "../../x"), std::pair("SYMTYPE", "/x/y"), std::pair("LNKTYPE", "../x")}) {
    EXPECT_EQ(refusal_of(fmt::format("add('sys/l', type=tarfile.{}, linkname='{}')", type, target)),
              fmt::format(" the link 'sys/l' leads outside the archive, to '{}'", target));
  }
}

TEST_F(Sysroots, RefuseBombs) {
  EXPECT_EQ(refusal_of("add('sys/b', size=257 << 20)"), " larger than the limit of 256 MiB once unpacked");
  EXPECT_EQ(refusal_of("for i in range(300): add(f'sys/{i}' + '/d' * 1000)"),
            " has more than the limit of 250000 entries");
}

TEST_F(Sysroots, RefuseWhatIsNoCapture) {
  shell.run(
      "seq 1000 >text; tar cf other.tar text; cp text root/sys; tar c -C root sys/text | head -c 1500 "
      ">cut.tar");
  EXPECT_TRUE(refusal_of_file("text").starts_with(" is neither a folder nor a tar archive"));
  EXPECT_TRUE(refusal_of_file("cut.tar").starts_with(" the archive is damaged or cut short"));
  EXPECT_EQ(refusal_of_file("other.tar"), " holds no folder 'sys', at its top or in one folder there");
  EXPECT_EQ(refusal_of_file("absent"), " cannot be read: No such file or directory");
}

TEST_F(Sysroots, AcceptSysItselfAndNothingBesideIt) {
  sys.link("/sys/class/relative", "/sys/devices/x");
  shell.run(
      "ln -s /sys/devices/x root/sys/class/absolute; echo 1 >root/beside; ln -s sys root/alias;"
      "tar cf sys.tar -C root/sys .; ln -s ../beside root/sys/up");
  for (const char* name : {"root/sys", "root/sys/", "root/alias", "sys.tar"}) {
    SCOPED_TRACE(name);
    const auto root = open_sysroot(shell.path(name));
    EXPECT_EQ(root->list("/sys/class/relative"), (Names{"a", "b"}));
    EXPECT_EQ(root->read("/sys/class/absolute/b"), "2\n");
    EXPECT_EQ(root->resolve("/sys/class/relative"), "/sys/devices/x");
    EXPECT_EQ(root->read("/sys/up"), std::nullopt);
  }
}

TEST_F(Sysroots, RefuseACaptureOfLinksAlone) {
  sys.link("/sys/class/net/eth0", "/sys/devices/gone");
  shell.run("touch root/sys/class/net/bonding_masters; tar cf links.tar -C root sys; mkdir empty");
  for (const char* name : {"root", "links.tar"}) {
    EXPECT_EQ(refusal_of_file(name),
              " its devices, such as '/sys/class/net/eth0', are all links that lead nowhere: a capture needs "
              "/sys/devices too");
  }
  slot(1);
  for (const char* name : {"root", "empty"})
    EXPECT_EQ(refusal([&] { open_sysroot(shell.path(name)); }), "accepted");
}

}  // namespace
}  // namespace fabscope::test
