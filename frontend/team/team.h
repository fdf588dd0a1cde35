/* The processes that a launcher started to run one command together. Process 0 leads: it alone prints and writes files.
   Every function takes NULL for a process that is alone. Those that ask the others must be called by all, in one
   order. */
#ifndef NNC_FRONTEND_TEAM_H
#define NNC_FRONTEND_TEAM_H

#include "frontend/team/launcher.h"
#include "ir/support/error.h"
#include "runtime/nnc.h"

typedef struct Team Team;

/* Starts MPI, and silences all but the leader. */
Team *team_join(Launch launch, Error *error);
/* Ends the command, and returns whether it succeeded everywhere. If not, one process has printed why. */
bool team_leave(Team *team, bool succeeded, Error *error);

bool team_leads(const Team *team);
/* For nnc_options. */
const nnc_group *team_group(const Team *team);
/* The team's processes on this host that come before this one, and those that have its cores, itself included. */
int team_place_on_host(const Team *team);
int team_sharing_cores(const Team *team);

/* These ask the others. */

/* The first call after joining. A process that fails before it gets here makes it through team_leave, so the others
   learn why. */
bool team_is_ready(Team *team, Error *error);
/* Whether all succeeded. If not, all have the error of the first that failed. */
bool team_succeeded(Team *team, bool succeeded, Error *error);
/* Fails on all, naming `subject` and two of the values, unless every process formats the same text. */
bool team_agrees(Team *team, Error *error, const char *subject, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* Prints a line for each host, with the `number` of each process there. */
void team_introduce(Team *team, const char *label, int number);
/* Gives every process the leader's bytes, at most an Error's. */
void team_follow(Team *team, void *data, size_t bytes);
/* The signal that any process has `caught`, or 0. All learn of it in the same call. Most calls send nothing. */
int team_signal(Team *team, int caught);

#endif
