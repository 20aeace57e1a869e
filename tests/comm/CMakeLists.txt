file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(convoy_rank_tests ${sources} ../support/array.cpp)
target_include_directories(convoy_rank_tests PRIVATE ..)
target_link_libraries(convoy_rank_tests PRIVATE convoy_exposed GTest::gmock MPI::MPI_CXX)
convoy_compile_in_units(convoy_rank_tests)

function(convoy_add_rank_test name ranks filter)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
           $<TARGET_FILE:convoy_rank_tests> --gtest_brief=1 --gtest_filter=${filter} ${ARGN})
  # Open MPI would refuse root, and more ranks than cores. It also leaks, from plug-ins that are
  # gone by the time that a suppression could name them.
  set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
      ASAN_OPTIONS=detect_leaks=0)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "${environment}"
                       SKIP_REGULAR_EXPRESSION "skipped for want of a GPU")
endfunction()

convoy_add_rank_test(cpu_ranks 4 -*cuda*)
convoy_add_rank_test(gpu_ranks 3 *cuda*)
convoy_add_rank_test(gpu_cut_link 2 CutLink* --gtest_also_run_disabled_tests)
set_tests_properties(gpu_cut_link PROPERTIES PASS_REGULAR_EXPRESSION "NCCL has lost touch")
