add_executable(precompile main.c)
target_link_libraries(precompile PRIVATE PkgConfig::LUA)

set(folder ${PROJECT_SOURCE_DIR}/lua)
file(GLOB_RECURSE names RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/*.lua)
list(TRANSFORM names PREPEND ${folder}/ OUTPUT_VARIABLE paths)
add_custom_command(OUTPUT library_files.c COMMAND precompile library_files.c ${folder} ${names}
                   DEPENDS precompile ${paths} VERBATIM)
add_library(nnc_library STATIC library_files.c)
