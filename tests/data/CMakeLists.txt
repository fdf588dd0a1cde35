nnc_add_suite(data nnc_frontend floatfann)
add_dependencies(test_data nnc)
