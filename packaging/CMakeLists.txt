include(GNUInstallDirs)

set(made ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT fabscope.1.gz fabscope.bash changelog.gz
  COMMAND fabscope manual > fabscope.1
  COMMAND fabscope completion > fabscope.bash
  COMMAND gzip -9nf fabscope.1
  COMMAND gzip -9nc changelog > changelog.gz
  DEPENDS fabscope ${made}/changelog)

set(maintainer "The fabscope maintainers <maintainers@fabscope.example>")
file(TIMESTAMP ${PROJECT_SOURCE_DIR}/CMakeLists.txt date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(debian/changelog.in changelog @ONLY)

# The page's libraries are inside the program, and their licence asks that their notices go with it.
set(bundled ${PROJECT_SOURCE_DIR}/web/page/node_modules)
add_custom_command(OUTPUT copyright
  COMMAND ${CMAKE_COMMAND} -E cat ${CMAKE_CURRENT_SOURCE_DIR}/debian/copyright.in ${bundled}/sigma/LICENSE.txt
    ${bundled}/graphology/LICENSE.txt ${bundled}/uplot/LICENSE ${bundled}/events/LICENSE > copyright
  DEPENDS debian/copyright.in fabscope)
add_custom_target(manual ALL DEPENDS fabscope.1.gz fabscope.bash changelog.gz copyright)

set(data ${CMAKE_INSTALL_DATADIR}/fabscope)
install(TARGETS fabscope)
install(FILES ${made}/fabscope.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${made}/fabscope.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME fabscope)
install(FILES fabscope.toml grafana-dashboard.json prometheus-rules.yml DESTINATION ${data})
install(DIRECTORY slurm DESTINATION ${data} USE_SOURCE_PERMISSIONS)
install(FILES ../README.md ../CHANGELOG.md ${made}/changelog.gz ${made}/copyright TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
install(DIRECTORY system DESTINATION ${data})

# Only the package puts files outside the prefix.
set(only_packaged COMPONENT system EXCLUDE_FROM_ALL)
install(FILES fabscope.toml DESTINATION /etc/fabscope ${only_packaged})
install(FILES system/default DESTINATION /etc/default RENAME fabscope ${only_packaged})
install(FILES system/fabscope.service system/fabscope-agent.service DESTINATION /lib/systemd/system ${only_packaged})
install(FILES system/80-fabscope.rules DESTINATION /lib/udev/rules.d ${only_packaged})

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENTS_ALL Unspecified system)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT ${maintainer})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "link health monitor for GPU and HPC clusters")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "It maps InfiniBand, NVLink, Xe Link, xGMI, PCIe and RoCE links, and says
which are degraded, failed or flapping. It keeps their history, and serves
it as JSON and as a web page.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "acl, adduser, udev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ethtool, ibverbs-providers, libze1, lldpd")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(file conffiles postinst postrm prerm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/${file})
endforeach()
include(CPack)
