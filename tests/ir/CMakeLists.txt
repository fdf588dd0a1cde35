nnc_add_suite(ir nnc_ir)
