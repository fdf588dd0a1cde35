nnc_add_suite(cache nnc_frontend)
target_sources(test_cache PRIVATE ../data/files.c)
add_dependencies(test_cache nnc)
