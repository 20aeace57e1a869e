find_package(GTest REQUIRED)
find_path(RAPIDCHECK_INCLUDE_DIR rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

# Tests spend their time in the library, and compile much faster with less optimization.
add_compile_options($<$<CONFIG:Release>:-O1>)

# Tests call more than the shared library exports, so their programs hold a copy of it. Plug-ins
# call that copy too, since a program's own symbols come first, and they must lie beside it.
add_library(convoy_exposed INTERFACE)
target_link_libraries(convoy_exposed INTERFACE convoy_internals convoy_parts)
target_link_options(convoy_exposed INTERFACE LINKER:--export-dynamic)
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
foreach(name IN ITEMS .so.${PROJECT_VERSION_MAJOR} _cuda.so _mpi.so _nccl.so)
  file(CREATE_LINK ../lib/libconvoy${name} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/libconvoy${name} SYMBOLIC)
endforeach()

# The operators' cases, which the comparison with PyTorch shares.
file(GLOB cases CONFIGURE_DEPENDS support/*.cpp ops/cases/*.cpp)
add_library(convoy_cases OBJECT ${cases})
target_include_directories(convoy_cases PUBLIC .)
target_link_libraries(convoy_cases PRIVATE convoy_internals INTERFACE convoy_exposed)
convoy_compile_in_units(convoy_cases)

file(GLOB tests CONFIGURE_DEPENDS */*_test.cpp)
list(FILTER tests EXCLUDE REGEX "/comm/[^/]*$")
add_executable(convoy_tests ${tests})
target_include_directories(convoy_tests SYSTEM PRIVATE ${RAPIDCHECK_INCLUDE_DIR})
target_link_libraries(convoy_tests PRIVATE convoy_cases GTest::gmock GTest::gtest_main
                      ${RAPIDCHECK_LIBRARY} JPEG::JPEG TIFF::TIFF WebP::WebP ZLIB::ZLIB)
target_compile_definitions(convoy_tests PRIVATE CONVOY_DOCS="${PROJECT_SOURCE_DIR}/docs")
convoy_compile_in_units(convoy_tests)

# Only what runs on several threads, for `make test-races`.
if(CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  add_executable(convoy_race_tests bindings/c_api_test.cpp data/feeds_test.cpp support/array.cpp)
  target_include_directories(convoy_race_tests PRIVATE .)
  target_link_libraries(convoy_race_tests PRIVATE convoy_exposed GTest::gmock GTest::gtest_main)
endif()

add_executable(convoy_peer_dump peer/dump.cpp)
target_link_libraries(convoy_peer_dump PRIVATE convoy_cases)

add_executable(convoy_onnx_run tools/onnx_run.cpp)
target_link_libraries(convoy_onnx_run PRIVATE convoy_exposed nlohmann_json::nlohmann_json)

add_executable(convoy_answers tools/answers.cpp)
target_link_libraries(convoy_answers PRIVATE convoy convoy_internals)

add_executable(convoy_boxes tools/boxes.cpp)
target_link_libraries(convoy_boxes PRIVATE convoy convoy_internals nlohmann_json::nlohmann_json)

file(GLOB export_sources CONFIGURE_DEPENDS export/*.cpp)
add_executable(convoy_export_dump ${export_sources})
target_link_libraries(convoy_export_dump PRIVATE convoy_cases)

# Every test that needs a GPU has "cuda" in its name.
add_test(NAME cpu COMMAND convoy_tests --gtest_brief=1 --gtest_filter=-*cuda*)
add_test(NAME gpu COMMAND convoy_tests --gtest_brief=1 --gtest_filter=*cuda*)
set_tests_properties(gpu PROPERTIES SKIP_REGULAR_EXPRESSION "skipped for want of a GPU")

# The narrower instruction sets, which the processor would otherwise pass over.
foreach(set portable avx2 avx_vnni avx512)
  add_test(NAME cpu_${set} COMMAND convoy_tests --gtest_brief=1
           --gtest_filter=Cpu*:Operator.*_f32:DrawnShapes*-*cuda*)
  set_tests_properties(cpu_${set} PROPERTIES ENVIRONMENT CONVOY_MAX_CPU_ISA=${set})
endforeach()

if(TARGET convoy_mpi)
  add_subdirectory(comm)
endif()
