# The NIF. `mix compile` builds this folder as a project of its own.
cmake_minimum_required(VERSION 3.25)
project(ConvoyNif LANGUAGES CXX)

if(NOT TARGET Convoy::convoy)
  find_package(Convoy 0.1 CONFIG QUIET)
endif()
if(NOT TARGET Convoy::convoy)
  set(CONVOY_MPI OFF CACHE STRING "")
  add_subdirectory(../../.. convoy)
endif()
find_package(Threads REQUIRED)
find_path(ERLANG_INCLUDE_DIR erl_nif.h HINTS /usr/lib/erlang/usr/include REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(convoy_nif MODULE ${sources})
set_target_properties(convoy_nif PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
# A RUNPATH that changes on installing has empty entries until then, which mean the working folder.
set_target_properties(convoy_nif PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
target_include_directories(convoy_nif SYSTEM PRIVATE ${ERLANG_INCLUDE_DIR})
target_compile_options(convoy_nif PRIVATE ${warnings})
target_link_libraries(convoy_nif PRIVATE Convoy::convoy Threads::Threads)
# The library's threads outlive any module, so its code must stay.
target_link_options(convoy_nif PRIVATE LINKER:-z,nodelete)

if(PROJECT_IS_TOP_LEVEL)
  # The application's priv folder gets all of Convoy that it needs, so that a release is whole.
  install(TARGETS convoy_nif DESTINATION . COMPONENT nif)
  install(FILES $<TARGET_FILE:Convoy::convoy> RENAME $<TARGET_SONAME_FILE_NAME:Convoy::convoy>
          DESTINATION . COMPONENT nif)
  install(FILES $<TARGET_FILE_DIR:Convoy::convoy>/libconvoy_cuda.so OPTIONAL
          DESTINATION . COMPONENT nif)
endif()
