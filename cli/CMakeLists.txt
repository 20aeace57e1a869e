find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(convoy_cli ${sources})
add_executable(Convoy::command ALIAS convoy_cli)
set_target_properties(convoy_cli PROPERTIES OUTPUT_NAME convoy EXPORT_NAME command)
target_include_directories(convoy_cli PRIVATE .)
target_compile_definitions(convoy_cli PRIVATE CONVOY_VERSION="${PROJECT_VERSION}")
target_link_libraries(convoy_cli PRIVATE convoy convoy_internals CLI11::CLI11
                      nlohmann_json::nlohmann_json)
convoy_compile_in_units(convoy_cli)
convoy_optimize_less(convoy_cli -O1)
set(to_library $<PATH:RELATIVE_PATH,$<TARGET_FILE_DIR:convoy>,$<TARGET_FILE_DIR:convoy_cli>>)
convoy_set_runpath(convoy_cli $ORIGIN/${to_library})
