# CPack: an archive of the whole installed tree, and Debian packages. Each plug-in has a package of
# its own, so that the main one needs neither MPI nor NVIDIA's libraries.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME convoy)
set(CPACK_PACKAGE_CONTACT "The Convoy project")
set(CPACK_PACKAGE_DESCRIPTION "A C++ and C library, and the command convoy.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME convoy)
# These are not linked, so nothing finds them by itself. From 1.16 on, libheif's decoders are packages too.
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS "libheif1 (>= 1.15), libcurl4, ca-certificates")
set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS
    "ffmpeg, libheif-plugin-libde265, libheif-plugin-dav1d | libheif-plugin-aomdec")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "convoy (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "convoy (= ${PROJECT_VERSION})")
# NVIDIA's libraries come from many places, under many names.
set(CPACK_DEBIAN_CUDA_PACKAGE_SHLIBDEPS OFF)
include(CPack)
