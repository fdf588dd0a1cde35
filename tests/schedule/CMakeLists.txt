nnc_add_suite(schedule nnc_frontend)
