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
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()
