nnc_add_suite(schedule nnc_frontend)
add_test(NAME architecture COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/architecture $<TARGET_FILE:nnc>)
