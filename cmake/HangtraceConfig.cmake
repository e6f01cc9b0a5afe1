#[=======================================================================[.rst:
Hangtrace
---------

Runs a project's tests under ``hangtrace run``, so that a test that deadlocks fails within seconds
and says why::

  find_package(Hangtrace)
  if(Hangtrace_FOUND)
    hangtrace_wrap_tests([TIMEOUT <duration>] [REPORT_DIR <folder>] [OPTIONS <option>...])
  endif()

It applies to each ``add_test()`` after it, in this directory and those added later, and to the
tests that ``gtest_discover_tests()`` finds in those directories.
``HANGTRACE_EXECUTABLE`` is the program. Set the variable ``HANGTRACE_SKIP`` around tests that
should be left alone.
#]=======================================================================]

include_guard(GLOBAL)
cmake_policy(VERSION 3.18...3.29)

# Installed, this file is in PREFIX/share/cmake/Hangtrace.
find_program(HANGTRACE_EXECUTABLE hangtrace HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin"
  DOC "The hangtrace program")

function(hangtrace_wrap_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "TIMEOUT;REPORT_DIR" "OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "hangtrace_wrap_tests takes TIMEOUT, REPORT_DIR and OPTIONS, "
      "not: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT HANGTRACE_EXECUTABLE)
    message(FATAL_ERROR "hangtrace was not found: install it, or set HANGTRACE_EXECUTABLE")
  endif()
  if(CMAKE_CROSSCOMPILING)
    message(STATUS "hangtrace: the tests are for another machine, and are not wrapped")
    return()
  endif()

  set(launcher "${HANGTRACE_EXECUTABLE}" run ${arg_OPTIONS})
  if(DEFINED arg_TIMEOUT)
    list(APPEND launcher --timeout "${arg_TIMEOUT}")
  endif()
  if(DEFINED arg_REPORT_DIR)
    get_filename_component(folder "${arg_REPORT_DIR}" ABSOLUTE BASE_DIR "${CMAKE_BINARY_DIR}")
    list(APPEND launcher --report-dir "${folder}")
  endif()
  set(HANGTRACE_LAUNCHER ${launcher} -- PARENT_SCOPE)

  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/HangtraceAddTest.cmake")
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.19)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CANCEL_CALL hangtrace)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" ID hangtrace
      CALL _hangtrace_wrap_discovered_tests "${CMAKE_SOURCE_DIR}")
  endif()
endfunction()

# gtest_discover_tests and its like call add_test() only when ctest reads the directory's
# TEST_INCLUDE_FILES. So ctest gets our add_test() too, with a launcher for those files alone.
function(_hangtrace_wrap_discovered_tests directory)
  get_directory_property(files DIRECTORY "${directory}" TEST_INCLUDE_FILES)
  get_directory_property(launcher DIRECTORY "${directory}" DEFINITION HANGTRACE_LAUNCHER)
  get_directory_property(skip DIRECTORY "${directory}" DEFINITION HANGTRACE_SKIP)
  if(files AND launcher AND NOT skip)
    get_directory_property(folder DIRECTORY "${directory}" BINARY_DIR)
    set(stem "${folder}/CMakeFiles/hangtrace")
    file(WRITE "${stem}_begin.cmake"
      "include([======[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/HangtraceAddTest.cmake]======])\n"
      "set(HANGTRACE_LAUNCHER [======[${launcher}]======])\n")
    file(WRITE "${stem}_end.cmake" "unset(HANGTRACE_LAUNCHER)\n")
    set_property(DIRECTORY "${directory}" PROPERTY TEST_INCLUDE_FILES
      "${stem}_begin.cmake" ${files} "${stem}_end.cmake")
  endif()
  get_directory_property(subdirectories DIRECTORY "${directory}" SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    _hangtrace_wrap_discovered_tests("${subdirectory}")
  endforeach()
endfunction()
