find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(convoy_commands OBJECT ${sources})
convoy_add_part(convoy_commands)
target_link_libraries(convoy_commands PRIVATE convoy_internals CLI11::CLI11
                      nlohmann_json::nlohmann_json)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS
                            CONVOY_VERSION="${PROJECT_VERSION}")

add_library(convoy_cli_objects OBJECT main.cpp)
convoy_calls_internals(convoy_cli_objects)
add_executable(convoy_cli)
add_executable(Convoy::command ALIAS convoy_cli)
set_target_properties(convoy_cli PROPERTIES OUTPUT_NAME convoy EXPORT_NAME command)
target_link_libraries(convoy_cli PRIVATE convoy_cli_objects convoy)
set(to_library $<PATH:RELATIVE_PATH,$<TARGET_FILE_DIR:convoy>,$<TARGET_FILE_DIR:convoy_cli>>)
convoy_set_runpath(convoy_cli $ORIGIN/${to_library})
