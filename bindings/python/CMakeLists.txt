find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(convoy_python_objects OBJECT ${sources})
convoy_calls_internals(convoy_python_objects)
nanobind_add_module(convoy_python NB_STATIC NB_SUPPRESS_WARNINGS
                    $<TARGET_OBJECTS:convoy_python_objects>)
nanobind_opt_size(convoy_python_objects)
target_include_directories(convoy_python_objects PRIVATE ${PROJECT_SOURCE_DIR}/cli)
target_compile_definitions(convoy_python_objects PRIVATE CONVOY_VERSION="${PROJECT_VERSION}")
target_link_libraries(convoy_python_objects PRIVATE nanobind-static)
target_link_libraries(convoy_python PRIVATE convoy fmt::fmt)

# BUILD/python holds the whole package, for the tests to import.
set(package ${PROJECT_BINARY_DIR}/python/convoy)
set_target_properties(convoy_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/convoy convoy/*)
list(REMOVE_ITEM entries __pycache__)
file(MAKE_DIRECTORY ${package})
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/convoy/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

if(SKBUILD)
  convoy_set_runpath(convoy_python $ORIGIN)
  install(TARGETS convoy_python convoy DESTINATION convoy)
  if(TARGET convoy_cuda)
    # Where NVIDIA's wheels put their libraries, and then where this machine has its own.
    set_property(TARGET convoy_cuda APPEND PROPERTY INSTALL_RPATH
                 $ORIGIN/../nvidia/cu13/lib $ORIGIN/../nvidia/cudnn/lib)
    install(TARGETS convoy_cuda DESTINATION convoy)
  endif()
endif()
