add_library(convoy SHARED)
add_library(Convoy::convoy ALIAS convoy)
target_link_libraries(convoy PRIVATE convoy_parts)
target_compile_features(convoy INTERFACE cxx_std_20)
target_include_directories(convoy INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(convoy PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
convoy_set_runpath(convoy)
# A wheel cannot hold the links that a version needs.
if(NOT SKBUILD)
  set_target_properties(convoy PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
# Only their headers: these libraries are loaded when they are needed.
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED)
find_path(HEIF_INCLUDE_DIR libheif/heif.h REQUIRED)

function(convoy_add_folders target)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "cpu/products/onednn\\.cpp$")
  add_library(${target} OBJECT ${sources})
  convoy_add_part(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
  target_include_directories(${target} SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
  target_link_libraries(${target} PRIVATE convoy::deflate convoy::utf8proc convoy::zip JPEG::JPEG
                        nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX PNG::PNG TIFF::TIFF
                        tomlplusplus::tomlplusplus WebP::WebP ZLIB::ZLIB convoy::yaml-cpp ${CMAKE_DL_LIBS})
  # The first two let loops with comparisons and roots vectorize, and change no result.
  target_compile_options(${target} PRIVATE -fno-math-errno -fno-trapping-math
                         -Wno-psabi  # vectors cross no boundary between files
                         -fno-semantic-interposition)
endfunction()

# Loops over elements and pixels.
convoy_add_folders(convoy_kernels kernels cpu cpu/memory_bound cpu/pipeline cpu/products data/pictures)
target_include_directories(convoy_kernels SYSTEM PRIVATE ${HEIF_INCLUDE_DIR})
target_link_libraries(convoy_kernels PRIVATE GIF::GIF)

# Code that runs for each call, sample or cell.
convoy_add_folders(convoy_runtime graph plan data data/annotations data/augment data/feeds data/splits data/tables
                   data/targets)
convoy_optimize_less(convoy_runtime -O2)
target_link_libraries(convoy_runtime PRIVATE convoy::pugixml)

# Code that builds graphs, finds files and reports.
convoy_add_folders(convoy_setup base ops nn nn/analysis zoo data/layouts data/video onnx onnx/export onnx/import
                   settings model tasks tasks/metrics report train train/api train/quantization)
convoy_optimize_less(convoy_setup -O1)
target_include_directories(convoy_setup SYSTEM PRIVATE ${CURL_INCLUDE_DIR})
target_link_libraries(convoy_setup PRIVATE convoy::crypto)

foreach(target IN ITEMS convoy_kernels convoy_runtime convoy_setup)
  convoy_compile_in_units(${target})
endforeach()
convoy_add_plain_kernels(convoy_kernels cpu hpp cpp)
convoy_add_vector_routines()

if(CONVOY_ONEDNN)
  convoy_find_library(dnnl oneapi/dnnl/dnnl.hpp)
  target_sources(convoy_kernels PRIVATE cpu/products/onednn.cpp)
  target_link_libraries(convoy_kernels PRIVATE convoy::dnnl)
  target_compile_definitions(convoy_kernels PRIVATE CONVOY_WITH_ONEDNN)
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
