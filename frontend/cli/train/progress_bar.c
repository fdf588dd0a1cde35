#include "frontend/cli/train/progress_bar.h"

#include "ir/support/integers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { WIDEST_BAR = 30, FIGURES_WIDTH = 52, LINE_BYTES = 256 };
static const double redraw_seconds = 0.1;

ProgressBar progress_bar_new(int64_t first_step, int64_t last_step) {
    const char *terminal = getenv("TERM");
    return (ProgressBar){.enabled = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0),
                         .first_step = first_step,
                         .step = first_step,
                         .last_step = last_step,
                         .start_time = nnc_seconds()};
}

bool progress_bar_advance(ProgressBar *bar, int rows) {
    bar->step++;
    bar->rows += rows;
    return bar->enabled && nnc_seconds() - bar->draw_time >= redraw_seconds;
}

const char *duration_text(double seconds, char text[QUANTITY_TEXT]) {
    if (seconds < 60) return quantity_text(seconds, "s", text);
    long whole = (long)seconds;
    snprintf(text, QUANTITY_TEXT, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
    return text;
}

static int terminal_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

void progress_bar_draw(ProgressBar *bar, const char *label, const char *name, double value) {
    bar->draw_time = nnc_seconds();
    bar->visible = true;
    double elapsed = bar->draw_time - bar->start_time, steps = (double)(bar->step - bar->first_step);
    double done = (double)bar->step / (double)bar->last_step;

    int columns = terminal_columns();
    int width = (int)max_of(0, min_of(WIDEST_BAR, columns - FIGURES_WIDTH - (int)strlen(label)));
    char cells[WIDEST_BAR + 1] = "", shown[LINE_BYTES / 4] = "", rate[QUANTITY_TEXT], left[QUANTITY_TEXT];
    for (int i = 0; i < width; i++) cells[i] = i < (int)(done * width + 0.5) ? '#' : '.';
    if (name) snprintf(shown, sizeof shown, "  %.40s %#.4g", name, value);
    quantity_text((bar->rows ? (double)bar->rows : steps) / elapsed, bar->rows ? " rows/s" : " steps/s", rate);
    char *gap = strchr(rate, ' '); /* "12 k rows/s" reads better as "12k rows/s" */
    memmove(gap, gap + 1, strlen(gap));

    char line[LINE_BYTES];
    snprintf(line, sizeof line, "%.60s [%s] %3.0f%%%s  %s  %s left", label, cells, 100 * done, shown, rate,
             duration_text(elapsed / steps * (double)(bar->last_step - bar->step), left));
    fprintf(stderr, "\r%.*s\033[K", columns - 1, line);
}

void progress_bar_erase(ProgressBar *bar) {
    if (bar->visible) fputs("\r\033[K", stderr);
    bar->visible = false;
}
