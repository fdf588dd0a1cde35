/* One line on standard error that is redrawn as steps go by. Where that is no terminal, nothing is drawn. */
#ifndef NNC_CLI_TRAIN_PROGRESS_BAR_H
#define NNC_CLI_TRAIN_PROGRESS_BAR_H

#include "frontend/support/machine.h"

#include <stdbool.h>

typedef struct {
    bool enabled, visible;
    int64_t first_step, step, last_step, rows;
    double start_time, draw_time;
} ProgressBar;

ProgressBar progress_bar_new(int64_t first_step, int64_t last_step);
/* Counts a step, and returns whether it is time to draw. */
bool progress_bar_advance(ProgressBar *bar, int rows);
/* `name` is that of the value, or NULL for none. */
void progress_bar_draw(ProgressBar *bar, const char *label, const char *name, double value);
/* Call it before printing anything else. */
void progress_bar_erase(ProgressBar *bar);

/* Writes "12 ms", "3.4 s" or "1:02:03" and returns `text`. */
const char *duration_text(double seconds, char text[QUANTITY_TEXT]);

#endif
