file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "^${CMAKE_CURRENT_SOURCE_DIR}/llvm/")
add_library(nnc_codegen STATIC ${sources})
target_link_libraries(nnc_codegen PUBLIC nnc_ir ${CMAKE_DL_LIBS})
