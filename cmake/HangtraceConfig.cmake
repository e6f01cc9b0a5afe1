#[=======================================================================[.rst:
Hangtrace
---------

Runs a project's tests under ``hangtrace run``, so that a test that deadlocks fails within seconds
and says why::

  find_package(Hangtrace)
  if(Hangtrace_FOUND)
    hangtrace_wrap_tests([TIMEOUT <duration>] [REPORT_DIR <folder>] [OPTIONS <option>...])
  endif()

It applies to each ``add_test()`` after it, in this directory and those added later.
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

  # CMake keeps only one earlier definition of a command, so it must be replaced only once.
  if(COMMAND _hangtrace_add_test)
    return()
  endif()
  if(COMMAND _add_test)
    message(FATAL_ERROR "this project already redefines add_test, so hangtrace cannot; "
      "put `hangtrace run --` before the command there")
  endif()
  _hangtrace_replace_add_test()
endfunction()

function(_hangtrace_replace_add_test)
  function(_hangtrace_add_test call)
    cmake_language(EVAL CODE "_add_test(${call})")
  endfunction()

  # Each argument is passed on in brackets, which keeps empty ones and semicolons as they are.
  function(add_test)
    set(launcher "")
    if(NOT HANGTRACE_SKIP)
      foreach(word IN LISTS HANGTRACE_LAUNCHER)
        string(APPEND launcher " [======[${word}]======]")
      endforeach()
    endif()
    set(call "")
    set(previous "")
    math(EXPR last "${ARGC} - 1")
    foreach(index RANGE ${last})
      set(word "${ARGV${index}}")
      if(launcher AND ARGV0 STREQUAL "NAME" AND index GREATER 2 AND previous STREQUAL "COMMAND")
        if(TARGET "${word}")
          set(word "$<TARGET_FILE:${word}>")
        endif()
        string(APPEND call "${launcher}")
        set(launcher "")
      elseif(launcher AND NOT ARGV0 STREQUAL "NAME" AND index EQUAL 1)
        string(APPEND call "${launcher}")
      endif()
      string(APPEND call " [======[\n${word}]======]")
      set(previous "${word}")
    endforeach()
    _hangtrace_add_test("${call}")
  endfunction()
endfunction()
