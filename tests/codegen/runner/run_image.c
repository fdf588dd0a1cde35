/* run_image IMAGE MEMORY: runs an image's first kernel over a file, with every argument at its start. It is built for
   AArch64, and runs under qemu. */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

typedef void Kernel(char *arena, char *scratch, const uint64_t *args, uint32_t tile);

static char *map(const char *path, int protection, int sharing) {
    int file = open(path, O_RDWR);
    return mmap(NULL, lseek(file, 0, SEEK_END), protection, sharing, file, 0);
}

int main(int argc, char **argv) {
    static const uint64_t ARGS[8] = {0};
    if (argc != 3) return 2;
    char *image = map(argv[1], PROT_READ | PROT_EXEC, MAP_PRIVATE);
    char *memory = map(argv[2], PROT_READ | PROT_WRITE, MAP_SHARED);
    if (image == MAP_FAILED || memory == MAP_FAILED) return 1;
    ((Kernel *)(image + *(uint64_t *)image))(memory, NULL, ARGS, 0);
    return 0;
}
