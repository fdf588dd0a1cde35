nnc_add_suite(property nnc_codegen nncrt)
