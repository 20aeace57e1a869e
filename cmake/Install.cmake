# The installed tree. Every path in it is relative, so that it works wherever it is moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

function(convoy_relative_path variable from to)
  file(RELATIVE_PATH path ${CMAKE_INSTALL_FULL_${from}} ${CMAKE_INSTALL_FULL_${to}})
  set(${variable} ${path} PARENT_SCOPE)
endfunction()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
convoy_relative_path(bin_to_lib BINDIR LIBDIR)
# Ahead of the build folder's entry, in case the two differ.
get_target_property(runpath convoy_cli INSTALL_RPATH)
set_property(TARGET convoy_cli PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib} ${runpath})
install(TARGETS convoy convoy_cli EXPORT Convoy INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/convoy TYPE INCLUDE)
install(DIRECTORY recipes DESTINATION ${CMAKE_INSTALL_DATADIR}/convoy)
install(FILES CHANGELOG.md LICENSE README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/convoy)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/convoy)

function(convoy_install_plugin name component)
  if(TARGET convoy_${name})
    install(TARGETS convoy_${name} DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${component})
  endif()
endfunction()
convoy_install_plugin(cuda cuda)
convoy_install_plugin(nccl cuda)
convoy_install_plugin(mpi mpi)

# find_package takes either the installed tree or the build folder.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Convoy)
install(EXPORT Convoy FILE ConvoyConfig.cmake NAMESPACE Convoy:: DESTINATION ${package_folder})
export(EXPORT Convoy FILE ConvoyConfig.cmake NAMESPACE Convoy::)
write_basic_package_version_file(ConvoyConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/ConvoyConfigVersion.cmake DESTINATION ${package_folder})

convoy_relative_path(lib_to_include LIBDIR INCLUDEDIR)
configure_file(cmake/convoy.pc.in convoy.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/convoy.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  include(Packages)
endif()
