# Each family of operators has src/ops/FAMILY.hpp, which lists them as FamilyOps, and
# src/kernels/FAMILY.hpp. Every back end compiles each family in a file of its own.
set(CONVOY_OP_FAMILIES
    augment batch_norm binary channel collective colour conv convert filter group_norm indexing
    linear local loss pooling random reduce resample response_norm sampling softmax spatial
    state unary update)

function(convoy_add_plain_kernels target backend header_suffix source_suffix)
  set(folder ${PROJECT_BINARY_DIR}/generated/${backend})
  foreach(family IN LISTS CONVOY_OP_FAMILIES)
    set(Family "")
    string(REPLACE "_" ";" words ${family})
    foreach(word IN LISTS words)
      string(SUBSTRING ${word} 0 1 initial)
      string(SUBSTRING ${word} 1 -1 rest)
      string(TOUPPER ${initial} initial)
      string(APPEND Family ${initial}${rest})
    endforeach()
    set(source ${folder}/plain_${family}.${source_suffix})
    configure_file(${PROJECT_SOURCE_DIR}/cmake/plain_family.cpp.in ${source} @ONLY)
    target_sources(${target} PRIVATE ${source})
    string(APPEND declarations "void add_plain_${family}(KernelTable& table);\n")
    string(APPEND calls "  add_plain_${family}(table);\n")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/plain_families.cpp.in ${folder}/plain.cpp @ONLY)
  target_sources(${target} PRIVATE ${folder}/plain.cpp)
endfunction()
