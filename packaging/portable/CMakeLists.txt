# Links the layers of an ordinary build into one file that needs only glibc 2.28. The script `link` configures it.
#   LAYERS     the build folder that holds the layers' libraries
#   SOURCES    Debian's source packages, unpacked
#   OLD_GLIBC  the root of a glibc 2.28
cmake_minimum_required(VERSION 3.25)
project(portable LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
add_compile_options(-O1 -DNDEBUG -D_FORTIFY_SOURCE=2 -fstack-protector-strong -ffunction-sections)

# Debian's libcurl.a would bring LDAP, Kerberos, SSH and more.
foreach(option HTTP_ONLY CURL_USE_OPENSSL CURL_CA_FALLBACK CURL_DISABLE_ALTSVC CURL_DISABLE_HSTS CURL_DISABLE_NTLM)
  set(${option} ON CACHE BOOL "")
endforeach()
foreach(option BUILD_CURL_EXE BUILD_SHARED_LIBS BUILD_TESTING CURL_ENABLE_EXPORT_TARGET CURL_USE_LIBPSL CURL_USE_LIBSSH2
    PICKY_COMPILER USE_LIBIDN2)
  set(${option} OFF CACHE BOOL "")
endforeach()
set(CURL_CA_BUNDLE none CACHE STRING "") # openssl_defaults.c finds the host's
set(CURL_CA_PATH none CACHE STRING "")
add_subdirectory(${SOURCES}/curl curl EXCLUDE_FROM_ALL)

# Debian has these only as shared libraries. Their installed headers are the ones that the layers were compiled with.
file(CONFIGURE OUTPUT toml.cpp CONTENT "#include <toml++/toml.h>\n")
add_library(from_source STATIC toml.cpp ${SOURCES}/fmtlib/src/format.cc ${SOURCES}/spdlog/src/spdlog.cpp
  ${SOURCES}/spdlog/src/stdout_sinks.cpp ${SOURCES}/prometheus-cpp/core/src/text_serializer.cc
  ${SOURCES}/prometheus-cpp/core/src/serializer.cc)
target_compile_definitions(from_source PRIVATE
  SPDLOG_COMPILED_LIB SPDLOG_FMT_EXTERNAL TOML_HEADER_ONLY=0 TOML_IMPLEMENTATION)
set_source_files_properties(${SOURCES}/fmtlib/src/format.cc PROPERTIES COMPILE_OPTIONS -O2)

# Net-SNMP's client library alone, for UDP, and without the parser of MIBs.
include(ExternalProject)
set(netsnmp ${PROJECT_BINARY_DIR}/net-snmp/snmplib/.libs/libnetsnmp.a)
if(CMAKE_CROSSCOMPILING)
  # Its config.sub is older than aarch64. The compiler settles all that the processor's name would.
  set(cross --host=arm-linux-gnu --with-endianness=little --with-ar=${CMAKE_AR} RANLIB=${CMAKE_RANLIB} NM=${CMAKE_NM})
  set(sysroot --sysroot=${CMAKE_SYSROOT})
endif()
ExternalProject_Add(net-snmp SOURCE_DIR ${SOURCES}/net-snmp BINARY_DIR net-snmp
  CONFIGURE_COMMAND <SOURCE_DIR>/configure ${cross} "CC=ccache ${CMAKE_C_COMPILER} ${sysroot}"
    "CFLAGS=-O1 -fPIE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -ffunction-sections" --with-defaults --with-openssl
    --enable-ipv6 --enable-blumenthal-aes --with-security-modules=usm "--with-out-transports=TCP TCPIPv6 Unix Alias"
    --disable-shared --disable-agent --disable-applications --disable-manuals --disable-scripts --disable-mibs
    --disable-mib-loading --disable-embedded-perl --without-perl-modules --without-rpm --without-nl --without-pcre
  BUILD_COMMAND make -j2 -C snmplib libnetsnmp.la INSTALL_COMMAND "" BUILD_BYPRODUCTS ${netsnmp}
  LOG_CONFIGURE ON LOG_BUILD ON LOG_OUTPUT_ON_FAILURE ON)

file(GLOB libraries CONFIGURE_DEPENDS ${LAYERS}/*/libfabscope_*.a)
foreach(name jemalloc_pic absl_time_zone absl_civil_time archive boost_graph boost_url bz2 crypto csv deflate ibumad lzma nettle
    pugixml snappy sqlite3 SQLiteCpp ssl z zstd)
  find_library(STATIC_${name} ${name} REQUIRED)
  list(APPEND libraries ${STATIC_${name}})
endforeach()
list(JOIN libraries , libraries)

add_executable(fabscope old_glibc.c openssl_defaults.c)
target_link_libraries(fabscope PRIVATE "$<LINK_GROUP:RESCAN,${libraries},${netsnmp},from_source,libcurl>" dl m pthread rt)
set_target_properties(fabscope PROPERTIES LINKER_LANGUAGE CXX)
# The compiler looks beside itself before it looks in a sysroot, unless -B comes first.
target_link_options(fabscope PRIVATE --sysroot=${OLD_GLIBC} -B${OLD_GLIBC}/usr/lib64 -L${OLD_GLIBC}/usr/lib64
  -static-libstdc++ -static-libgcc
  LINKER:--as-needed,--gc-sections,-z,relro,-z,now,-rpath-link,${OLD_GLIBC}/lib64,--wrap=X509_get_default_cert_file)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64) # Grace and Red Hat's kernels for Arm have pages of 64 KB
  target_link_options(fabscope PRIVATE LINKER:-z,max-page-size=65536)
endif()
