#include "frontend/support/machine.h"

#include "ir/support/integers.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The two numbers after `label`, on the first line of a file that starts so. Those that are absent are 0. */
static void read_numbers(const char *path, const char *label, int64_t numbers[2]) {
    numbers[0] = numbers[1] = 0;
    FILE *file = fopen(path, "r");
    if (!file) return;
    for (char line[256]; fgets(line, sizeof line, file);) {
        if (strncmp(line, label, strlen(label)) != 0) continue;
        char *next = line + strlen(label);
        for (int i = 0; i < 2; i++) numbers[i] = strtoll(next, &next, 10);
        break;
    }
    fclose(file);
}

int usable_cores(void) {
    cpu_set_t allowed;
    int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : MOST_THREADS;
    int64_t quota[2];
    read_numbers("/sys/fs/cgroup/cpu.max", "", quota);
    if (quota[0] > 0 && quota[1] > 0) cores = min_of(cores, ceil_div(quota[0], quota[1]));
    return (int)min_of(cores, MOST_THREADS);
}

uint64_t usable_memory(void) {
    int64_t physical = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), limit[2];
    read_numbers("/sys/fs/cgroup/memory.max", "", limit);
    return limit[0] > 0 ? min_of(physical, limit[0]) : physical;
}

/* Not getrusage, whose peak starts from that of the parent process. */
uint64_t peak_resident_bytes(void) {
    int64_t kilobytes[2];
    read_numbers("/proc/self/status", "VmHWM:", kilobytes);
    return kilobytes[0] * 1024;
}

/* The kernel's record of the start is only good to 10 ms. Until now, the process has done nothing but compute. */
double clock_at_process_start(void) { return nnc_seconds() - (double)clock() / CLOCKS_PER_SEC; }

const char *quantity_text(double amount, const char *unit, char text[QUANTITY_TEXT]) {
    static const char *const prefixes[] = {"n", "u", "m", "", "k", "M", "G", "T", "P"};
    size_t prefix = 3;
    for (; amount > 0 && amount < 0.9995 && prefix > 0; prefix--) amount *= 1000;
    for (; amount >= 999.5 && prefix + 1 < sizeof prefixes / sizeof *prefixes; prefix++) amount /= 1000;
    snprintf(text, QUANTITY_TEXT, "%.3g %s%s", amount, prefixes[prefix], unit);
    return text;
}
