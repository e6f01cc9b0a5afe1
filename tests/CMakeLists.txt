pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each unit/test_*.c is a program. The other files there are the fakes that they share.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB fakes CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM fakes ${unit_tests})
add_library(test_fakes STATIC ${fakes})
target_link_libraries(test_fakes PUBLIC hangtrace_ui PkgConfig::CMOCKA)

foreach(source ${unit_tests})
  get_filename_component(program ${source} NAME_WE)
  string(REPLACE test_ unit/ name ${program})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE test_fakes)
  add_test(NAME ${name} COMMAND ${program} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 900)
endforeach()
target_link_options(test_tasks PRIVATE LINKER:--wrap=find_runtimes)

add_subdirectory(emulator)
add_subdirectory(fuzz)

# Debian's Python comes first: the tests need 3.11, and cases hang that very interpreter.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED NO_CMAKE_FIND_ROOT_PATH)

file(GLOB end_to_end_tests CONFIGURE_DEPENDS e2e/test_*.py)
foreach(script ${end_to_end_tests})
  get_filename_component(module ${script} NAME_WE)
  string(REGEX REPLACE ^test_ e2e/ name ${module})
  # A background job inherits ignored signals, which some tests rely on sending.
  add_test(NAME ${name} COMMAND env --default-signal ${PYTHON} -B -m unittest -v ${module}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
  set_tests_properties(${name} PROPERTIES LABELS e2e TIMEOUT 900
    ENVIRONMENT HANGTRACE=$<TARGET_FILE:hangtrace>)
endforeach()
# scripts/test leaves out what is slow to stay under five minutes. CI runs it, under sanitizers too.
set_property(TEST e2e/run_hangs e2e/stacks e2e/symbols e2e/cores e2e/batch e2e/halted e2e/leads
  e2e/analysis e2e/running e2e/run_timeout e2e/sample APPEND PROPERTY LABELS slow)
# It builds and starts most of the lock cases a second time.
set_property(TEST e2e/holds APPEND PROPERTY LABELS heavy)
# They need the Go toolchain.
set_property(TEST e2e/go e2e/go_waits APPEND PROPERTY LABELS heavy)
# It needs Go and the JDK.
set_property(TEST e2e/tui_runtimes APPEND PROPERTY LABELS heavy)
# It needs a test framework for each language.
set_property(TEST e2e/suites APPEND PROPERTY LABELS heavy)
# It stages hangs in real servers.
set_property(TEST e2e/first_screen APPEND PROPERTY LABELS heavy)
# It needs the JDK, which comes with the heavy cases.
set_property(TEST e2e/jvm APPEND PROPERTY LABELS heavy)
# It needs libfuse, which comes with the heavy cases.
set_property(TEST e2e/dead_mounts APPEND PROPERTY LABELS heavy)

# A test for each case file, which runs it under each of its compilers.
file(GLOB case_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cases/*/*.*)
list(FILTER case_files EXCLUDE REGEX "\\.h$")
file(STRINGS cases/heavy.txt heavy_globs REGEX "^[^#]")
list(TRANSFORM heavy_globs PREPEND cases/)
file(GLOB heavy_cases RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${heavy_globs})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cases/heavy.txt)
foreach(source ${case_files})
  file(STRINGS ${source} only_for REGEX "^(//|#) arch: ")
  if(only_for AND NOT only_for MATCHES ${CMAKE_SYSTEM_PROCESSOR})
    continue()
  endif()
  cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE name)
  add_test(NAME ${name} COMMAND ${PYTHON} -B bin/check-cases --tool $<TARGET_FILE:hangtrace>
    --patience 4 --known-gaps cases/known-gaps.txt ${source}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS cases TIMEOUT 600)
  if(source IN_LIST heavy_cases)
    set_property(TEST ${name} APPEND PROPERTY LABELS heavy)
  elseif(source MATCHES "^cases/(leads/.*\\.(cc|rs)$|sanitizer/[al]san_)")
    set_property(TEST ${name} APPEND PROPERTY LABELS slow)
  endif()
endforeach()

# Random lock programs. The seed is fixed, so every one of them must pass.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_test(NAME generated/write COMMAND ${PYTHON} -B bin/gen-cases 3 40 ${generated}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME generated/check COMMAND ${PYTHON} -B bin/check-cases --tool $<TARGET_FILE:hangtrace>
  --patience 4 --jobs 2 ${generated} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(generated/write PROPERTIES LABELS heavy FIXTURES_SETUP generated)
set_tests_properties(generated/check PROPERTIES LABELS heavy FIXTURES_REQUIRED generated
  TIMEOUT 900)

# Each script in scenarios/ takes the program's path, and exits 0 if that behaves.
file(GLOB scenarios CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} scenarios/*)
list(FILTER scenarios EXCLUDE REGEX "\\.c$")
foreach(script ${scenarios})
  add_test(NAME ${script} COMMAND env --default-signal sh ${script} $<TARGET_FILE:hangtrace>
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${script} PROPERTIES LABELS "scenarios;heavy" TIMEOUT 600)
endforeach()
add_executable(older_host scenarios/older_host.c)

# The cases that span processes, as if in a default container and on older kernels.
foreach(mode docker 5.4 statx waitid)
  set(gaps cases/known-gaps.txt)
  if(mode MATCHES "docker|5\\.4")
    set(gaps cases/older-host-gaps.txt)
  endif()
  add_test(NAME older_host/${mode} COMMAND older_host ${mode} ${PYTHON} -B bin/check-cases
    --tool $<TARGET_FILE:hangtrace> --patience 4 --known-gaps ${gaps} cases/processes
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(older_host/${mode} PROPERTIES LABELS heavy TIMEOUT 900)
endforeach()

# The tests build these programs themselves. This only gives clang-tidy their compile commands.
file(GLOB programs CONFIGURE_DEPENDS e2e/programs/*.c)
add_library(test_programs OBJECT EXCLUDE_FROM_ALL ${programs})

add_library(sanitizer_defaults OBJECT sanitizer_defaults.c)
if(HANGTRACE_SANITIZE)
  target_link_libraries(hangtrace PRIVATE sanitizer_defaults)
endif()
