file(GLOB sources CONFIGURE_DEPENDS
     graph/*.cpp ops/*.cpp plan/*.cpp kernels/*.cpp cpu/*.cpp cpu/memory_bound/*.cpp
     cpu/products/*.cpp nn/*.cpp data/*.cpp data/*/*.cpp model/*.cpp model/*/*.cpp train/*.cpp train/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "cpu/products/onednn\\.cpp$")

add_library(convoy SHARED)
add_library(Convoy::convoy ALIAS convoy)
target_link_libraries(convoy PRIVATE convoy_parts)
target_compile_features(convoy INTERFACE cxx_std_20)
target_include_directories(convoy INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
convoy_set_runpath(convoy)
# A wheel cannot hold the links that a version needs.
if(NOT SKBUILD)
  set_target_properties(convoy PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

add_library(convoy_core OBJECT ${sources})
convoy_add_part(convoy_core)
convoy_add_plain_kernels(convoy_core cpu hpp cpp)
convoy_add_vector_routines()
target_include_directories(convoy_core PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(convoy_core PRIVATE convoy_internals Deflate::Deflate JPEG::JPEG
                      nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX PNG::PNG TIFF::TIFF
                      tomlplusplus::tomlplusplus Utf8proc::Utf8proc WebP::WebP ZLIB::ZLIB
                      ${CMAKE_DL_LIBS})
# The first two let loops with comparisons and roots vectorize, and change no result.
target_compile_options(convoy_core PRIVATE -fno-math-errno -fno-trapping-math
                       -Wno-psabi  # vectors cross no boundary between files
                       -fno-semantic-interposition -fvisibility-inlines-hidden)

find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
target_include_directories(convoy_core SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

if(CONVOY_ONEDNN)
  # Not find_package: Debian's configuration file asks for OpenCL's headers.
  find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)
  find_library(DNNL_LIBRARY dnnl REQUIRED)
  target_sources(convoy_core PRIVATE cpu/products/onednn.cpp)
  target_include_directories(convoy_core SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
  target_link_libraries(convoy_core PRIVATE ${DNNL_LIBRARY})
  set_source_files_properties(cpu/products/products.cpp
                              PROPERTIES COMPILE_DEFINITIONS CONVOY_WITH_ONEDNN)
endif()

# The recipes are compiled in: they are the named networks' default settings.
file(GLOB recipes CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/recipes/*.toml)
set(entries "")
foreach(recipe IN LISTS recipes)
  cmake_path(GET recipe STEM name)
  file(READ ${recipe} text)
  string(APPEND entries "{\"${name}\", R\"recipe(${text})recipe\"},\n")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recipes})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/recipes.inc CONTENT "@entries@" @ONLY)
