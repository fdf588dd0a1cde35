/* peer_clblast BATCH WIDTH...: seconds that CLBlast takes, on the first OpenCL device, for the matrix products alone of
   a dense network's training step: each layer's output and weight gradient, and each input gradient but the first. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_LAYERS = 8, LEAST_STEPS = 5, SECONDS = 2 };

typedef struct {
    size_t inputs, outputs;
    cl_mem x, y, weight, x_gradient, weight_gradient;
} Layer;

static void check(int status, const char *doing) {
    if (status == 0) return;
    fprintf(stderr, "peer_clblast: error %d while %s\n", status, doing);
    exit(1);
}

static double seconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static cl_mem matrix(cl_context context, cl_command_queue queue, size_t elements) {
    const float value = 0.01F;
    cl_int status = 0;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, elements * sizeof value, NULL, &status);
    check(status, "allocating");
    check(clEnqueueFillBuffer(queue, buffer, &value, sizeof value, 0, elements * sizeof value, 0, NULL, NULL),
          "filling");
    return buffer;
}

/* c[m, n] = a[m, k] b[k, n], where either operand may be stored transposed. */
static void multiply(cl_command_queue queue, size_t m, size_t n, size_t k, cl_mem a, int a_flipped, cl_mem b,
                     int b_flipped, cl_mem c) {
    check(CLBlastSgemm(CLBlastLayoutRowMajor, a_flipped ? CLBlastTransposeYes : CLBlastTransposeNo,
                       b_flipped ? CLBlastTransposeYes : CLBlastTransposeNo, m, n, k, 1, a, 0, a_flipped ? m : k, b, 0,
                       b_flipped ? k : n, 0, c, 0, n, &queue, NULL),
          "multiplying");
}

static double time_step(cl_command_queue queue, const Layer *layers, int count, size_t batch) {
    double start = seconds();
    for (const Layer *l = layers; l < layers + count; l++) {
        multiply(queue, batch, l->outputs, l->inputs, l->x, 0, l->weight, 1, l->y);
        multiply(queue, l->outputs, l->inputs, batch, l->y, 1, l->x, 0, l->weight_gradient);
        if (l > layers) multiply(queue, batch, l->inputs, l->outputs, l->y, 0, l->weight, 0, l->x_gradient);
    }
    check(clFinish(queue), "running");
    return seconds() - start;
}

int main(int argc, char **argv) {
    int count = argc - 3;
    check(count < 1 || count > MAX_LAYERS, "reading the arguments, which are BATCH WIDTH WIDTH...");
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    cl_int status = 0;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "opening the device");

    size_t batch = strtoul(argv[1], NULL, 10);
    Layer layers[MAX_LAYERS] = {0};
    for (int i = 0; i < count; i++) {
        size_t in = strtoul(argv[i + 2], NULL, 10), out = strtoul(argv[i + 3], NULL, 10);
        layers[i] = (Layer){in,
                            out,
                            matrix(context, queue, batch * in),
                            matrix(context, queue, batch * out),
                            matrix(context, queue, in * out),
                            matrix(context, queue, batch * in),
                            matrix(context, queue, in * out)};
    }
    double best = time_step(queue, layers, count, batch), start = seconds();
    for (int step = 0; step < LEAST_STEPS || seconds() - start < SECONDS; step++) {
        double taken = time_step(queue, layers, count, batch);
        if (taken < best) best = taken;
    }
    printf("{\"peer\": \"clblast\", \"step_s\": %g}\n", best);
}
