# Compiles a folder of src/cpu/ for one instruction set, with these flags.
function(convoy_add_routines folder set)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cpu/${folder}/*.cpp)
  set(target convoy_${folder}_${set})
  add_library(${target} OBJECT ${sources})
  target_compile_definitions(${target} PRIVATE CONVOY_ISA=${set})
  # Optimized in every kind of build: see src/cpu/vector/floats.hpp.
  target_compile_options(${target} PRIVATE -O2 ${ARGN})
  convoy_add_part(${target})
  convoy_compile_in_units(${target})
endfunction()

# src/cpu/instruction_set.cpp chooses among these when the program runs.
function(convoy_add_vector_routines)
  set(floats -ffp-contract=fast -fopenmp-simd -fno-math-errno -fno-trapping-math)
  # Without fused multiplications, every set turns its sums into the same floats.
  set(integers -ffp-contract=off)
  convoy_add_routines(vector portable ${floats})
  convoy_add_routines(integers portable ${integers})
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    convoy_add_routines(vector avx2 ${floats} -mavx2 -mfma)
    convoy_add_routines(vector avx512 ${floats} -mavx512f -mfma)
    convoy_add_routines(integers avx2 ${integers} -mavx2)
    convoy_add_routines(integers avx_vnni ${integers} -mavx2 -mavxvnni)
    convoy_add_routines(integers avx512_vnni ${integers} -mavx512f -mavx512vnni)
    convoy_add_routines(amx amx ${integers} -mavx512f -mamx-tile -mamx-int8)
  endif()
endfunction()
