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

if(NNC_SANITIZE)
  set(compiler_flags -fsanitize=${NNC_SANITIZE})
endif()
add_test(NAME examples COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR} ${compiler_flags})
