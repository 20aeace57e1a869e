# A script: writes the linker's version script MAP, given NM and the OBJECTS that call the library.
cmake_minimum_required(VERSION 3.25)

execute_process(COMMAND ${NM} --undefined-only ${OBJECTS} OUTPUT_VARIABLE wanted
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "_Z[A-Z]+6convoy[A-Za-z0-9_]+" symbols "${wanted}")
list(REMOVE_DUPLICATES symbols)
list(SORT symbols)

# The public headers' templates call these two.
list(APPEND symbols _ZN6convoy6detail10run_cached* _ZN6convoy6detail18make_program_cache*)
# The C API, and the functions, constant members, type information and tables of the namespace
# convoy. A mangled name gives each part's length first, so the patterns pass over "6detail".
list(APPEND symbols convoy_*)
foreach(kind IN ITEMS N NK TIN TSN TVN)
  list(APPEND symbols "_Z${kind}6convoy[!6]*" "_Z${kind}6convoy6[!d]*")
endforeach()
list(APPEND symbols _ZN6convoy6detach*)

list(JOIN symbols ";\n    " lines)
file(CONFIGURE OUTPUT ${MAP} CONTENT "{\n  global:\n    @lines@;\n  local: *;\n};\n" @ONLY)
