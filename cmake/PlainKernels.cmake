# Each family of operators has src/ops/FAMILY.hpp, which lists them as FamilyOps, and
# src/kernels/FAMILY.hpp. Every back end compiles each of these groups of families as one file.
set(CONVOY_OP_FAMILIES
    "augment batch_norm binary channel collective colour conv convert filter group_norm"
    "indexing linear local loss pooling random reduce resample"
    "response_norm sampling softmax spatial state unary update"
    "covariance detection encoding phases quantization")

function(convoy_add_plain_kernels target backend header_suffix source_suffix)
  set(number 0)
  set(function add_all_plain_kernels)
  list(LENGTH CONVOY_OP_FAMILIES groups)
  foreach(group IN LISTS CONVOY_OP_FAMILIES)
    set(includes "")
    set(calls "")
    separate_arguments(group)
    foreach(family IN LISTS group)
      set(Family "")
      string(REPLACE "_" ";" words ${family})
      foreach(word IN LISTS words)
        string(SUBSTRING ${word} 0 1 initial)
        string(SUBSTRING ${word} 1 -1 rest)
        string(TOUPPER ${initial} initial)
        string(APPEND Family ${initial}${rest})
      endforeach()
      string(APPEND includes "#include \"kernels/${family}.hpp\"\n")
      string(APPEND calls "  add_plain_kernels<PlainDevice>(table, ${Family}Ops{});\n")
    endforeach()
    # Each file's function calls that of the next.
    math(EXPR number "${number} + 1")
    set(next add_plain_kernels_after_${number})
    if(number LESS groups)
      string(APPEND calls "  ${next}(table);\n")
    endif()
    set(source ${PROJECT_BINARY_DIR}/generated/${backend}/plain_${number}.${source_suffix})
    configure_file(${PROJECT_SOURCE_DIR}/cmake/plain_kernels.cpp.in ${source} @ONLY)
    target_sources(${target} PRIVATE ${source})
    set(function ${next})
  endforeach()
endfunction()
