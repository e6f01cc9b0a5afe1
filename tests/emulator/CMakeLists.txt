add_executable(test_against_cpu test_against_cpu.c comparison.c tracee.c ../unit/unit.c)
target_link_libraries(test_against_cpu PRIVATE hangtrace_x86_64 hangtrace_aarch64 PkgConfig::CMOCKA
  Threads::Threads ${CMAKE_DL_LIBS})

# The same source gives other instructions at each level of optimisation.
foreach(level 0 s 3)
  add_library(workload_O${level} OBJECT workload.c)
  target_compile_options(workload_O${level} PRIVATE -O${level} -fno-sanitize=all)
  target_compile_definitions(workload_O${level} PRIVATE WORKLOAD=workload_O${level})
  target_link_libraries(test_against_cpu PRIVATE workload_O${level})
endforeach()

add_test(NAME unit/against_cpu COMMAND test_against_cpu)
set_tests_properties(unit/against_cpu PROPERTIES LABELS unit TIMEOUT 900)

add_executable(test_overlay test_overlay.c ../unit/unit.c)
target_link_libraries(test_overlay PRIVATE hangtrace_unwind PkgConfig::CMOCKA)
add_test(NAME unit/overlay COMMAND test_overlay)
set_tests_properties(unit/overlay PROPERTIES LABELS unit TIMEOUT 900)

add_executable(modelled_share ../bench/modelled_share.c)
target_link_libraries(modelled_share PRIVATE hangtrace_x86_64 hangtrace_aarch64)
