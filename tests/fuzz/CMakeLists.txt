add_executable(convoy_fuzzer fuzzer.cpp targets.cpp)
target_include_directories(convoy_fuzzer PRIVATE ..)
target_link_libraries(convoy_fuzzer PRIVATE convoy_parts convoy_internals convoy::deflate)
target_link_options(convoy_fuzzer PRIVATE -fsanitize=fuzzer)
