# Gives a program or library that is to be installed one RUNPATH, for the build folder and the
# installed tree alike. CMake would otherwise leave room for the installed one with empty entries,
# which the loader takes for the working folder.
#
# The given entries come first. Then come the folders of the linked libraries that lie where the
# loader does not look, as NVIDIA's and some builds of MPI do.
function(convoy_set_runpath target)
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH ${ARGN} ${CMAKE_INSTALL_RPATH})
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                        INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()
