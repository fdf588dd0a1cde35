#include "frontend/support/cgroup.h"

#include "ir/support/arena.h"
#include "ir/support/integers.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Arena arena;
    const char *root;
    CgroupLimits limits;
} Search;

/* The two numbers that begin a file. One that is absent, or "max", is 0. */
static void read_numbers(Search *search, const char *folder, const char *name, int64_t numbers[2]) {
    char line[64] = "", *next = line;
    FILE *file = fopen(arena_format(&search->arena, "%s/%s", folder, name), "r");
    if (file && !fgets(line, sizeof line, file)) *line = 0;
    if (file) fclose(file);
    for (int i = 0; i < 2; i++) numbers[i] = strtoll(next, &next, 10);
}

static void read_group(Search *search, const char *folder, bool is_version_2) {
    int64_t quota[2], period[2], memory[2];
    read_numbers(search, folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!is_version_2) {
        read_numbers(search, folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    if (quota[0] > 0 && quota[1] > 0) search->limits.cores = min_of(search->limits.cores, ceil_div(quota[0], quota[1]));
    read_numbers(search, folder, is_version_2 ? "memory.max" : "memory.limit_in_bytes", memory);
    if (memory[0] > 0) search->limits.memory_bytes = min_of(search->limits.memory_bytes, memory[0]);
}

/* In a container the mount may begin part of the way down the path, so each of the path's ends is tried as well. */
static void read_group_and_parents(Search *search, const char *mount, const char *path, bool is_version_2) {
    read_group(search, mount, is_version_2);
    for (const char *start = path; start && start[1]; start = strchr(start + 1, '/')) {
        char *folder = arena_format(&search->arena, "%s%s", mount, start);
        if (access(folder, F_OK) != 0) continue;
        for (; strlen(folder) > strlen(mount); *strrchr(folder, '/') = 0) read_group(search, folder, is_version_2);
        return;
    }
}

/* A line is NUMBER:CONTROLLERS:PATH. Version 2 names no controllers; version 1 mounts them under their names. */
static void read_membership(Search *search, char *line) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":"), *path = strsep(&line, "\n");
    if (!path || *path != '/') return;
    if (*controllers && !strstr(controllers, "cpu") && !strstr(controllers, "memory")) return;
    const char *mount =
        arena_format(&search->arena, "%s/sys/fs/cgroup%s%s", search->root, *controllers ? "/" : "", controllers);
    read_group_and_parents(search, mount, path, !*controllers);
}

CgroupLimits cgroup_limits(const char *root) {
    Search search = {.root = root, .limits = {INT64_MAX, INT64_MAX}};
    FILE *file = fopen(arena_format(&search.arena, "%s/proc/self/cgroup", root), "r");
    char *line = NULL;
    for (size_t size = 0; file && getline(&line, &size, file) > 0;) read_membership(&search, line);
    free(line);
    if (file) fclose(file);
    /* These hold in a container that hides the process's own path. */
    read_group(&search, arena_format(&search.arena, "%s/sys/fs/cgroup", root), true);
    read_group(&search, arena_format(&search.arena, "%s/sys/fs/cgroup/cpu", root), false);
    read_group(&search, arena_format(&search.arena, "%s/sys/fs/cgroup/memory", root), false);
    arena_free(&search.arena);
    return search.limits;
}
