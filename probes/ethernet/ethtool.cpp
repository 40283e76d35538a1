#include "probes/ethernet/ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace fabscope::ethernet {
namespace {

// A request's header, and room for the array that the kernel writes after it.
template <class Header>
class Request {
 public:
  Request(std::uint32_t command, std::size_t room)
      : words_((sizeof(Header) + room) / sizeof(std::uint64_t) + 1) {
    header().cmd = command;
  }

  Header& header() { return *reinterpret_cast<Header*>(words_.data()); }

  // Returns 0, or errno.
  int send(const std::string& interface) {
    ifreq request{};
    interface.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_data = reinterpret_cast<char*>(words_.data());
    const int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (handle < 0) return errno;
    const int error = ioctl(handle, SIOCETHTOOL, &request) == 0 ? 0 : errno;
    close(handle);
    return error;
  }

 private:
  std::vector<std::uint64_t> words_;
};

}  // namespace

std::optional<Statistics> read_ethtool(const std::string& interface,
                                       const std::vector<std::string_view>& wanted) {
  Request<ethtool_sset_info> sizes(ETHTOOL_GSSET_INFO, sizeof(std::uint32_t));
  sizes.header().sset_mask = 1U << ETH_SS_STATS;
  const int error = sizes.send(interface);
  if (error != 0 && error != EOPNOTSUPP) return std::nullopt;
  const std::size_t count = error == 0 && sizes.header().sset_mask != 0 ? sizes.header().data[0] : 0;
  if (count == 0) return Statistics{};

  // The kernel writes as many as there are by then, and someone may be adding queues.
  constexpr std::size_t kSpare = 16384;
  Request<ethtool_gstrings> names(ETHTOOL_GSTRINGS, (count + kSpare) * ETH_GSTRING_LEN);
  names.header().string_set = ETH_SS_STATS;
  Request<ethtool_stats> values(ETHTOOL_GSTATS, (count + kSpare) * sizeof(std::uint64_t));
  if (names.send(interface) != 0 || values.send(interface) != 0 || names.header().len != count ||
      values.header().n_stats != count)
    return std::nullopt;

  Statistics statistics;
  for (std::size_t i = 0; i < count; ++i) {
    const char* start = reinterpret_cast<const char*>(names.header().data) + i * ETH_GSTRING_LEN;
    const std::string_view name(start, strnlen(start, ETH_GSTRING_LEN));
    if (std::find(wanted.begin(), wanted.end(), name) != wanted.end())
      statistics.emplace(name, values.header().data[i]);
  }
  return statistics;
}

}  // namespace fabscope::ethernet
