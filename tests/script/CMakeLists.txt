# Each suite is a script for `nnc run`.
function(add_script_suite suite)
  foreach(backend ${ARGN})
    add_test(NAME script-${suite}-${backend}
             COMMAND nnc run --threads 1 --backend ${backend} ${CMAKE_CURRENT_SOURCE_DIR}/${suite}.lua)
  endforeach()
endfunction()

add_script_suite(errors reference)
add_script_suite(crf reference)
foreach(suite hazards initialisers methods programs search tensors)
  add_script_suite(${suite} reference cpu)
endforeach()
# PoCL takes a second or two for each program, so all of these there would take minutes.
add_script_suite(search opencl)

pkg_check_modules(STB REQUIRED IMPORTED_TARGET stb)
find_package(ZLIB REQUIRED)
set(vae ${PROJECT_SOURCE_DIR}/examples/vae)
add_custom_command(OUTPUT vae.h vae.c vae_kernels.o DEPENDS nnc nnc_llvm ${vae}/model.lua
                   COMMAND nnc compile ${vae}/model.lua -o . --name vae --entries picture --cpu native)
add_executable(vae_picture ${vae}/picture.c vae.h vae.c vae_kernels.o)
target_include_directories(vae_picture PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/runtime)
target_link_libraries(vae_picture PRIVATE nncrt PkgConfig::STB ZLIB::ZLIB)

add_test(NAME examples COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR})
