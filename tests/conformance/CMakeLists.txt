# `check` trains each case and compares it with what PyTorch gave. oracle/ makes new cases.
foreach(backend cpu reference opencl)
  add_test(NAME conformance-${backend}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check --nnc $<TARGET_FILE:nnc> --backend ${backend})
endforeach()
