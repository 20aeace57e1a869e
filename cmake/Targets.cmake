# How the library's parts and plug-ins are compiled.

# Defines convoy::NAME for a library that has no usable configuration file in Debian 12.
function(convoy_find_library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(convoy::${name} UNKNOWN IMPORTED)
  set_target_properties(convoy::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

# Compiles the C++ files of each folder as one unit. The compiler then parses the headers, and
# instantiates their templates, once for them all, which is most of its work.
function(convoy_compile_in_units target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${CONVOY_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()

# For code that no step spends its time in, which compiles much faster with less optimization.
function(convoy_optimize_less target level)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release,>:${level}>)
endfunction()

# All of the library, for the shared one and for programs that need more than that exports.
add_library(convoy_parts INTERFACE)

function(convoy_add_part objects)
  target_link_libraries(${objects} PRIVATE convoy_internals)
  target_sources(convoy_parts INTERFACE $<TARGET_OBJECTS:${objects}>)
  target_link_libraries(convoy_parts INTERFACE ${objects})
endfunction()

# Makes libconvoy_NAME.so.
function(convoy_add_plugin name)
  add_library(convoy_${name} MODULE ${ARGN})
  target_link_libraries(convoy_${name} PRIVATE convoy convoy_internals)
  target_link_options(convoy_${name} PRIVATE LINKER:--no-undefined)
  convoy_set_runpath(convoy_${name} $ORIGIN)
endfunction()
