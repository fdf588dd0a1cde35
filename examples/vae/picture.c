/* Writes a PNG of some test images, their reconstructions and new samples. It needs libstb-dev and zlib1g-dev.
     nnc compile examples/vae/model.lua -o out --name vae --entries picture
     cc examples/vae/picture.c out/vae.c out/vae_kernels.o -Iout $(pkg-config --cflags --libs nncrt stb zlib) -o picture
     ./picture vae.safetensors picture.png */
#include "vae.h"

#include <stb/stb_image_write.h>
#include <stdio.h>
#include <zlib.h>

enum { SIDE = 28, COLUMNS = 12, WIDTH = COLUMNS * SIDE, HEIGHT = 4 * SIDE, IDX_HEADER = 16 };

static const char IMAGES[] = "/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz";

static int read_images(uint8_t *images, int bytes) {
    gzFile file = gzopen(IMAGES, "rb");
    int done = file && gzseek(file, IDX_HEADER, SEEK_SET) == IDX_HEADER && gzread(file, images, bytes) == bytes;
    gzclose(file);
    return done;
}

static int complain(const char *problem, const char *subject) {
    fprintf(stderr, "%s%s\n", problem, subject);
    return 1;
}

int main(int argc, char **argv) {
    static uint8_t images[COLUMNS * SIDE * SIDE], grey[WIDTH * HEIGHT];
    static int32_t picture[WIDTH * HEIGHT];
    if (argc != 3) return complain("usage: picture WEIGHTS OUT.png", "");
    if (!read_images(images, sizeof images)) return complain("cannot read ", IMAGES);

    nnc_model *model;
    int failed = nnc_open(&vae_program, &(nnc_options){0}, &model) || nnc_load(model, argv[1]) ||
                 nnc_write(model, "image", images, sizeof images) || nnc_run(model, "picture", COLUMNS) ||
                 nnc_read(model, "picture", picture, sizeof picture);
    if (failed) complain(nnc_error(model), "");
    nnc_close(model);
    if (failed) return 1;

    for (int k = 0; k < WIDTH * HEIGHT; k++) grey[k] = (uint8_t)picture[k];
    return stbi_write_png(argv[2], WIDTH, HEIGHT, 1, grey, WIDTH) ? 0 : complain("cannot write ", argv[2]);
}
