find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(convoy_python NB_STATIC NB_SUPPRESS_WARNINGS ${sources})
target_compile_definitions(convoy_python PRIVATE CONVOY_VERSION="${PROJECT_VERSION}")
target_link_libraries(convoy_python PRIVATE convoy convoy_internals)
convoy_compile_in_units(convoy_python)

# BUILD/python holds the whole package, for the tests to import.
set(package ${PROJECT_BINARY_DIR}/python/convoy)
set_target_properties(convoy_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/convoy convoy/*)
list(REMOVE_ITEM entries __pycache__)
file(MAKE_DIRECTORY ${package})
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/convoy/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../bin/convoy ${package}/convoy SYMBOLIC)

if(SKBUILD)
  convoy_set_runpath(convoy_python $ORIGIN)
  convoy_set_runpath(convoy_cli $ORIGIN)
  install(TARGETS convoy_python convoy convoy_cli DESTINATION convoy)
  if(TARGET convoy_cuda)
    # Where NVIDIA's wheels put their libraries, and then where this machine has its own.
    set_property(TARGET convoy_cuda APPEND PROPERTY INSTALL_RPATH
                 $ORIGIN/../nvidia/cu13/lib $ORIGIN/../nvidia/cudnn/lib)
    install(TARGETS convoy_cuda DESTINATION convoy)
  endif()
endif()
