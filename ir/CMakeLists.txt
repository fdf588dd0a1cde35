file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(nnc_ir STATIC ${sources})
target_link_libraries(nnc_ir PUBLIC m)
