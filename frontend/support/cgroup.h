/* The limits of a process's control groups, under both versions. A group is bound by those of all its parents too. */
#ifndef NNC_FRONTEND_CGROUP_H
#define NNC_FRONTEND_CGROUP_H

#include <stdint.h>

/* Each is INT64_MAX where there is none. */
typedef struct {
    int64_t cores; /* the quota of CPU time, rounded up */
    int64_t memory_bytes;
} CgroupLimits;

/* `root` comes before every path that it reads: "" for this machine's. */
CgroupLimits cgroup_limits(const char *root);

#endif
