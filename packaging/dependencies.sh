# shellcheck shell=bash disable=SC2034
# The packages of Debian 12 and conda-forge that fabscope needs, and how ./run and .ci/run get them.
# None of the installed packages starts a service.

library_packages=(
  libabsl-dev libarchive-dev libboost1.81-dev libboost-graph1.81-dev libboost-url1.81-dev libcli11-dev libcsv-dev
  libcurl4-openssl-dev libdeflate-dev libfmt-dev libibumad-dev libjemalloc-dev libprotozero-dev libpugixml-dev
  libsnappy-dev libsnmp-dev libspdlog-dev libsqlite3-dev libsqlitecpp-dev libssl-dev libtomlplusplus-dev
  libutfcpp-dev libze-dev libzstd-dev nlohmann-json3-dev prometheus-cpp-dev zlib1g-dev
)
build_packages=(ccache cmake g++ ninja-build pkg-config "${library_packages[@]}")
# For the web page. Node.js from elsewhere serves as well, and conflicts with Debian's.
command -v npm >/dev/null || build_packages+=(nodejs npm)
# All that the portable program holds: those, what libarchive needs, and the compiler's runtime.
bundled_packages=("${library_packages[@]}" libbz2-dev liblzma-dev nettle-dev libstdc++-12-dev)
# The portable program compiles the first of these itself. The sources of the second are passed on with it.
source_packages=(curl fmtlib net-snmp prometheus-cpp spdlog)
lgpl_source_packages=(libcsv nettle)
package_packages=("${bundled_packages[@]}" dpkg-dev file make rpm)
aarch64_packages=(g++-aarch64-linux-gnu qemu-user) # the second is for its tests
test_packages=(
  "${package_packages[@]}" cpio lintian man-db
  chromium firefox-esr libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri # Firefox draws the map with Mesa
  curl ethtool graphviz ibsim-utils infiniband-diags iproute2 jq libumad2sim0 libze1 openssl procps snmp sqlite3
  fonts-dejavu-core python3 python3-jsonschema time libgmock-dev libgtest-dev libibmad-dev
  libhwloc15 libnuma1 # what the unpacked slurmd loads
  libopensm9 libosmcomp5 libosmvendor5 libwrap0 # what the unpacked OpenSM loads
  libbsd0 libcap2 libevent-2.1-7 libreadline8 libxml2 mount # what the unpacked lldpd needs
  python3-pysnmp4 # and the unpacked snmpsim
)
sanitizer_packages=(clang libclang-rt-dev llvm)
lint_packages=(clang-format clang-tidy git shellcheck)

# Installing these would start them. A second subnet manager harms a real fabric, and lldpd speaks on every port.
server_packages=(
  lldpd nginx opensm prometheus prometheus-alertmanager slurm-client slurm-wlm-basic-plugins slurmctld slurmd
  snmpd snmpsim victoria-metrics
)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

require_debian_12() {
  grep -qsx 'VERSION_CODENAME=bookworm' "${OS_RELEASE:-/etc/os-release}" && return
  cat <<'TEXT'
fabscope is built on Debian 12, and this is another system. The packages that are built there run on any Linux with
glibc 2.28 or later. Run `./run package` on Debian 12, which may be a container:

  docker run --rm -it -v "$PWD:/src" -w /src debian:12

Then install the .deb, the .rpm or the tarball from build/ here. See docs/dev/packaging.md and docs/guide/install.md.
TEXT
  return 1
} >&2

install_packages() {
  local missing
  require_debian_12 || return
  mapfile -t missing < <(comm -23 <(printf '%s\n' "$@" | sort -u) \
    <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u))
  ((${#missing[@]} > 0)) || return 0
  echo "installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
} >&2

unpack_servers() {
  local folder=$1 package
  mkdir -p "$folder"
  for package in "${server_packages[@]}"; do
    [[ -d $folder/usr/share/doc/$package ]] && continue
    apt-cache show "$package" &>/dev/null || as_root apt-get update -qq
    (cd "$folder" && apt-get download -qq "$package" && dpkg-deb -x "$package"_*.deb . && rm "$package"_*.deb)
  done
  install_from_conda "$folder/kubernetes" kubernetes-server etcd || echo "the tests of Kubernetes will be skipped"
} >&2

# FOLDER ARGUMENT...: has micromamba install packages of conda-forge in FOLDER, unless it has done so already.
install_from_conda() {
  local folder=$1
  shift
  [[ -f $folder/.installed && $(<"$folder/.installed") == "$*" ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to get packages from conda-forge. It is one file: take bin/micromamba from conda-forge's"
    echo "package \"micromamba\", or follow \"Micromamba Installation\" in Mamba's manual, and put it on the PATH."
    return 1
  fi
  echo "installing from conda-forge in $folder"
  rm -rf "$folder"
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" &&
    echo "$*" >"$folder/.installed"
} >&2
