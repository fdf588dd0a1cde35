/* What a runtime without OpenCL answers. */
#include "device.h"

#if !NNC_WITH_OPENCL

int nnc_opencl_count(char *error) { return nnc_refuse(error, "this runtime was built without NNC_WITH_OPENCL"); }

bool nnc_opencl_describe(int index, nnc_opencl_info *info, char *error) {
    (void)index, (void)info;
    return nnc_opencl_count(error);
}

nnc_status nnc_opencl_open(const nnc_program *program, int index, const char *cache, nnc_device **device, char *error) {
    (void)program, (void)index, (void)cache, (void)device;
    nnc_opencl_count(error);
    return NNC_DEVICE;
}

#endif
