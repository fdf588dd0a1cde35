#include "frontend/team/team.h"

#include "codegen/jit/module.h"
#include "frontend/mpi/module.h"
#include "runtime/os/support.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { VALUE_TEXT = 256 };
static const double SECONDS_TO_FAIL_TOGETHER = 3, SECONDS_BETWEEN_POLLS = 0.02;

typedef struct {
    char host[HOST_NAME_MAX + 1];
    int first_core;
} Seat;

typedef struct {
    int caught, calls; /* until the next poll */
} Poll;

struct Team {
    Arena arena;
    const MpiModule *mpi;
    MpiWorld *world;
    nnc_group group;
    Seat *seats;
    Error *answers;   /* room for one from each process */
    int error_stream; /* the descriptor that standard error had */
    bool ready;
    int signal, calls_between_polls, calls_to_poll;
    double poll_time;
};

static const MpiModule *open_module(Arena *arena, Error *error) {
    const char *path = module_find(arena, "nnc-mpi.so", error);
    if (!path) {
        fail(error,
             "a launcher started several processes, but this nnc was built without MPI (%s); install libopenmpi-dev "
             "and build it again, or run it without the launcher",
             error->message);
        return NULL;
    }
    void *handle = dlopen(path, RTLD_NOW | RTLD_GLOBAL); /* MPI's own plug-ins look for its symbols */
    const MpiModule *mpi = handle ? dlsym(handle, "nnc_mpi") : NULL;
    if (mpi && strcmp(mpi->version, NNC_VERSION) == 0) return mpi;
    if (mpi)
        fail(error, "%s belongs to nnc %s, and this is nnc " NNC_VERSION "; install nnc again", path, mpi->version);
    else fail(error, "cannot load nnc's MPI module, which needs Open MPI's shared library: %s", dlerror());
    return NULL;
}

/* The others are out of reach after a failure, so there is nobody to tell. */
static void gather(Team *team, const void *own, size_t bytes, void *all) {
    int code = team->mpi->gather(own, (int)bytes, all);
    if (code == 0) return;
    dprintf(team->error_stream, "nnc: process %d lost touch with the others (MPI error %d)\n", team->group.process,
            code);
    team->mpi->close(team->world, false);
}

static int sum(void *team, float *values, size_t count) { return ((Team *)team)->mpi->sum(values, count); }

static void find_seats(Team *team) {
    Seat own = {0};
    gethostname(own.host, sizeof own.host - 1);
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        while (!CPU_ISSET(own.first_core, &cores)) own.first_core++;
    team->seats = NEW(&team->arena, Seat, team->group.processes);
    gather(team, &own, sizeof own, team->seats);
}

static void fall_silent(Team *team) {
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    team->error_stream = dup(STDERR_FILENO);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    close(nowhere);
}

static bool start(Team *team, Launch launch, Error *error) {
    team->mpi = open_module(&team->arena, error);
    if (!team->mpi) return false;
    team->world = team->mpi->open(&team->group.process, &team->group.processes);
    if (!team->world) return fail(error, "cannot start MPI");
    if (!launch.processes || launch.processes == team->group.processes) return true;
    team->mpi->close(team->world, true);
    return fail(error, "the launcher started %d processes, but MPI finds %d: use the mpirun of Open MPI",
                launch.processes, team->group.processes);
}

static void free_team(Team *team) {
    Arena arena = team->arena;
    arena_free(&arena);
}

Team *team_join(Launch launch, Error *error) {
    Arena arena = {0};
    Team *team = NEW(&arena, Team, 1);
    *team = (Team){.arena = arena, .group = {.sum = sum, .context = team}, .error_stream = STDERR_FILENO};
    if (!start(team, launch, error)) {
        free_team(team);
        return NULL;
    }
    team->answers = NEW(&team->arena, Error, team->group.processes);
    find_seats(team);
    if (!team_leads(team)) fall_silent(team);
    return team;
}

static bool name_process(const Team *team, int process, Error *error) {
    return fail(error, "process %d on %s: %s", process, team->seats[process].host, error->message);
}

/* One that fails alone cannot tell the others, who are waiting for its gradients, and has to end them. */
bool team_leave(Team *team, bool succeeded, Error *error) {
    if (!team->ready) succeeded = team_succeeded(team, succeeded, error);
    bool met = team->mpi->meet(team->world, succeeded ? INFINITY : SECONDS_TO_FAIL_TOGETHER);
    succeeded = met ? team_succeeded(team, succeeded, error) : name_process(team, team->group.process, error);
    dup2(team->error_stream, STDERR_FILENO);
    fflush(stdout);
    if (!succeeded && (!met || team_leads(team))) fprintf(stderr, "nnc: %s\n", error->message);
    team->mpi->close(team->world, met);
    free_team(team);
    return succeeded;
}

bool team_leads(const Team *team) { return !team || team->group.process == 0; }

const nnc_group *team_group(const Team *team) { return team ? &team->group : NULL; }

static bool same_host(const Team *team, int a, int b) { return strcmp(team->seats[a].host, team->seats[b].host) == 0; }

/* How many of the processes below `end` are on the host of this one. */
static int count_on_host(const Team *team, int process, int end) {
    int count = 0;
    for (int p = 0; p < end; p++) count += same_host(team, process, p);
    return count;
}

int team_place_on_host(const Team *team) {
    return team ? count_on_host(team, team->group.process, team->group.process) : 0;
}

int team_sharing_cores(const Team *team) {
    if (!team) return 1;
    int own = team->group.process, sharing = 0;
    for (int p = 0; p < team->group.processes; p++)
        sharing += same_host(team, own, p) && team->seats[p].first_core == team->seats[own].first_core;
    return sharing;
}

/* The first process whose answer is not process 0's, or 0. */
static int first_to_differ(const Team *team) {
    for (int p = 1; p < team->group.processes; p++)
        if (strcmp(team->answers[p].message, team->answers[0].message) != 0) return p;
    return 0;
}

bool team_succeeded(Team *team, bool succeeded, Error *error) {
    if (!team) return succeeded;
    gather(team, succeeded ? &(Error){0} : error, sizeof(Error), team->answers);
    int other = first_to_differ(team), failed = team->answers[0].message[0] ? 0 : other;
    if (!team->answers[failed].message[0]) return true;
    *error = team->answers[failed];
    return failed ? name_process(team, failed, error) : false;
}

bool team_is_ready(Team *team, Error *error) {
    if (team) team->ready = true;
    return team_succeeded(team, true, error);
}

bool team_agrees(Team *team, Error *error, const char *subject, const char *format, ...) {
    if (!team) return true;
    Error own = {0};
    va_list args;
    va_start(args, format);
    vsnprintf(own.message, VALUE_TEXT, format, args);
    va_end(args);
    gather(team, &own, sizeof own, team->answers);
    int other = first_to_differ(team);
    return !other || fail(error, "the processes differ in %s: process 0 on %s has %s, and process %d on %s has %s",
                          subject, team->seats[0].host, team->answers[0].message, other, team->seats[other].host,
                          team->answers[other].message);
}

void team_introduce(Team *team, const char *label, int number) {
    int *numbers = NEW(&team->arena, int, team->group.processes);
    gather(team, &number, sizeof number, numbers);
    for (int first = 0; team_leads(team) && first < team->group.processes; first++) {
        if (count_on_host(team, first, first)) continue;
        int count = count_on_host(team, first, team->group.processes);
        fprintf(stderr, "%s runs %d process%s; %s", team->seats[first].host, count, count == 1 ? "" : "es", label);
        for (int p = first; p < team->group.processes; p++)
            if (same_host(team, first, p)) fprintf(stderr, "%s %d", p == first ? ":" : ",", numbers[p]);
        fputc('\n', stderr);
    }
}

void team_follow(Team *team, void *data, size_t bytes) {
    if (!team) return;
    gather(team, data, bytes, team->answers);
    memcpy(data, team->answers, bytes);
}

/* The leader's clock spaces the polls, so that short steps do not each pay for a message. */
int team_signal(Team *team, int caught) {
    if (!team) return caught;
    if (team->signal || --team->calls_to_poll > 0) return team->signal;
    double now = nnc_seconds();
    int calls = team->calls_between_polls;
    Poll own = {caught, now - team->poll_time < SECONDS_BETWEEN_POLLS ? 2 * calls + 1 : calls / 2};
    Poll *all = (Poll *)team->answers;
    gather(team, &own, sizeof own, all);
    for (int p = 0; p < team->group.processes && !team->signal; p++) team->signal = all[p].caught;
    team->calls_to_poll = team->calls_between_polls = all[0].calls;
    team->poll_time = now;
    return team->signal;
}
