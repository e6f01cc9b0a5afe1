# Writes THIRD-PARTY-NOTICES for a static build, from the copyright files of the Debian packages
# whose libraries are linked in.
set(linked_packages libc6 libgcc-s1 libunwind8 libdw1 libcapstone4 libjansson4 libtinfo6
  libiberty-dev libdeflate0 liblzma5 zlib1g libbz2-1.0)
set(notice_files ${linked_packages})
list(TRANSFORM notice_files REPLACE ".+" "/usr/share/doc/\\0/copyright")
foreach(licence LGPL-2 LGPL-2.1 LGPL-3 GPL-2 GPL-3)
  list(APPEND notice_files /usr/share/common-licenses/${licence})
endforeach()

set(notices ${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES)
file(WRITE ${notices} "\
This hangtrace is linked statically with glibc, libgcc, libunwind, elfutils (libdw and libelf),
Capstone, Jansson, ncurses, libiberty, libdeflate, liblzma, zlib and libbz2, as Debian ships them.
Their notices and licences follow.

glibc, elfutils and libiberty are used under the GNU Lesser General Public License. `apt-get source`
gives their source. To link hangtrace with changed versions of them, install those and run
scripts/package in hangtrace's source tree.
")
foreach(path ${notice_files})
  if(NOT EXISTS ${path})
    message(FATAL_ERROR "A static build needs ${path} for its notices; build it on Debian 12")
  endif()
  file(READ ${path} text)
  file(APPEND ${notices} "\n======== ${path}\n\n${text}")
endforeach()
install(FILES ${notices} TYPE DOC)
