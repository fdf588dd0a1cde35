/* One run of `nnc train`. train.c sets it up, loop.c steps it, and the others save it and report on it. */
#ifndef NNC_CLI_TRAIN_TRAINING_H
#define NNC_CLI_TRAIN_TRAINING_H

#include "frontend/cli/tally.h"
#include "frontend/cli/train/log.h"
#include "frontend/cli/train/progress_bar.h"
#include "frontend/instance/snapshot.h"

/* How far a run has come. A checkpoint keeps it. */
typedef struct {
    int64_t step;     /* steps made, rejected ones included */
    int epoch, batch; /* whole epochs, and batches of the next */
    int rejected_in_a_row;
    int best_epoch; /* the one with the least test loss, from 1; 0 before any */
    double best_loss;
    int stale_epochs; /* tested since the best */
    uint64_t seed;    /* of the order of the rows */
} Position;

typedef struct {
    Task *task;
    const Options *options;
    Rows train, test; /* `test.entry` is NULL when there is nothing to test on */
    int batches;      /* in an epoch; 0 for a program without data, which has no epochs */
    int64_t last_step;
    Position at;
    int *order; /* of this epoch's rows, or NULL for file order */
    int64_t rejected;
    Tally trained, tested; /* since the last line was printed, and in the last test */
    Snapshot best;

    Log log;
    ProgressBar bar;
    double line_time;
    json_t *curves; /* for --plot: the arrays "train" and "test", as plot.h describes them */
    Tally stretch;  /* the steps since the last point of the training curve */
} Training;

/* holdout.c */
bool hold_out(Training *training, const Entry *eval, Error *error);

/* loop.c */
/* Steps until the end, until --patience runs out, or until a signal. */
bool train_steps(Training *training, Error *error);
/* Tests and reports the steps since the last whole epoch, if there are any. */
bool train_close_partial_epoch(Training *training, Error *error);
bool train_out_of_patience(const Training *training);

/* checkpoint.c: the first two do nothing without their flags. */
bool checkpoint_save(Training *training, Error *error);
bool checkpoint_save_best(Training *training, Error *error);
bool checkpoint_resume(Training *training, Error *error);

/* report.c */
bool report_begin(Training *training, Error *error);
/* `scalars` is NULL for a rejected step. The position has moved past the step. */
void report_step(Training *training, const nnc_scalar *scalars, int count, int rows);
/* A line for the steps since the last one, and for the test that followed them if `tested`. */
void report_line(Training *training, bool tested);
/* Ends the log and draws the plot. */
bool report_finish(Training *training, Error *error);
void report_free(Training *training);

/* signals.c */
void signals_catch(void);
/* The name of the signal that asked training to stop, or NULL. */
const char *signal_caught(const Training *training);

#endif
