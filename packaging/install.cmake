# What `cmake --install` and `cpack` deliver.
include(GNUInstallDirs)

install(TARGETS hangtrace)
install(FILES packaging/hangtrace.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash RENAME hangtrace
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY cmake/ DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/Hangtrace)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(HANGTRACE_STATIC)
  include(packaging/notices.cmake)
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()

set(debian_name_of_x86_64 amd64)
set(debian_name_of_aarch64 arm64)
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME hangtrace-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The hangtrace authors")
set(CPACK_PACKAGE_DESCRIPTION "\
Finds deadlocks and hangs in running processes and core files, and names the
thread to blame. It also dumps stacks in bulk and guards CI jobs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${debian_name_of_${CMAKE_SYSTEM_PROCESSOR}})
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
include(CPack)
