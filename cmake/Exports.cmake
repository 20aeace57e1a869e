# What goes into the shared library, and what it lets out: the public API, and those few functions
# of convoy::detail that this build's own plug-ins and front ends call.

add_library(convoy_parts INTERFACE)

# Links an object library into the shared one.
function(convoy_add_part objects)
  target_sources(convoy_parts INTERFACE $<TARGET_OBJECTS:${objects}>)
  target_link_libraries(convoy_parts INTERFACE ${objects})
endfunction()

# Has the shared library export whatever an object library outside it calls.
function(convoy_calls_internals objects)
  set_target_properties(${objects} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(${objects} PRIVATE convoy_internals)
  set_property(GLOBAL APPEND PROPERTY CONVOY_CALLERS ${objects})
endfunction()

# Makes libconvoy_NAME.so, whose sources are compiled in the target convoy_NAME_objects.
function(convoy_add_plugin name)
  add_library(convoy_${name}_objects OBJECT ${ARGN})
  convoy_calls_internals(convoy_${name}_objects)
  add_library(convoy_${name} MODULE)
  target_link_libraries(convoy_${name} PRIVATE convoy_${name}_objects convoy)
  target_link_options(convoy_${name} PRIVATE LINKER:--no-undefined)
  convoy_set_runpath(convoy_${name} $ORIGIN)
endfunction()

# Called once every caller is known.
function(convoy_limit_exports)
  get_property(callers GLOBAL PROPERTY CONVOY_CALLERS)
  list(TRANSFORM callers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WriteExports.cmake)
  set(map ${PROJECT_BINARY_DIR}/generated/exports.map)
  add_custom_command(OUTPUT ${map} DEPENDS ${script} ${callers} ${objects} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${objects}" -DMAP=${map}
                             -P ${script})
  add_custom_target(convoy_exports DEPENDS ${map})
  add_dependencies(convoy convoy_exports)
  target_link_options(convoy PRIVATE LINKER:--version-script=${map})
  set_target_properties(convoy PROPERTIES LINK_DEPENDS ${map})
endfunction()
