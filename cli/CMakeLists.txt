find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(convoy_cli ${sources})
set_target_properties(convoy_cli PROPERTIES OUTPUT_NAME convoy)
target_link_libraries(convoy_cli PRIVATE convoy convoy_internals CLI11::CLI11
                      nlohmann_json::nlohmann_json)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS
                            CONVOY_VERSION="${PROJECT_VERSION}")
