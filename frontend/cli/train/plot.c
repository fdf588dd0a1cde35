#include "frontend/cli/train/plot.h"

#include "runtime/os/file.h"

#include <math.h>

enum { WIDTH = 720, HEADING = 44, PANEL = 290, LEFT = 76, RIGHT = WIDTH - 28, PLOT_HEIGHT = 220, TICKS = 6 };
enum { MOST_MARKERS = 60, LOGARITHMIC_RATIO = 50 };

static const struct { const char *name, *colour; } series[] = {{"train", "#2a6fb0"}, {"test", "#d9662b"}};
enum { SERIES = sizeof series / sizeof *series };

/* From values to pixels. On a logarithmic axis, `low`, `high` and `tick` are powers of ten. */
typedef struct {
    double low, high, tick;
    bool logarithmic;
    double first_pixel, last_pixel;
} Axis;

typedef struct {
    FILE *out;
    const json_t *curves;
    const char *name; /* of the mean */
    Axis x, y;
} Panel;

static void print_text(const char *text, FILE *out) {
    for (; *text; text++) {
        if (*text == '<' || *text == '>' || *text == '&') fprintf(out, "&#%d;", *text);
        else fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
    }
    fputs("</text>\n", out);
}

static bool point_at(const Panel *panel, int curve, size_t index, double *x, double *y) {
    json_t *point = json_array_get(json_object_get(panel->curves, series[curve].name), index);
    return json_unpack(point, "{sF s{sF}}", "at", x, "means", panel->name, y) == 0;
}

static size_t point_count(const json_t *curves, int curve) {
    return json_array_size(json_object_get(curves, series[curve].name));
}

/* Ticks fall on multiples of 1, 2 or 5 times a power of ten. */
static Axis axis_over(double low, double high, bool logarithmic, double first_pixel, double last_pixel) {
    if (logarithmic) low = log10(low), high = log10(high);
    if (high - low <= 1e-6 * fabs(high)) {
        double margin = high != 0 ? 0.1 * fabs(high) : 1;
        low -= margin, high += margin;
    }
    double rough = (high - low) / TICKS, power = pow(10, floor(log10(rough)));
    double tick = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    if (logarithmic) tick = fmax(tick, 1);
    return (Axis){floor(low / tick) * tick, ceil(high / tick) * tick, tick, logarithmic, first_pixel, last_pixel};
}

static double axis_pixel(const Axis *axis, double position) {
    return axis->first_pixel +
           (position - axis->low) / (axis->high - axis->low) * (axis->last_pixel - axis->first_pixel);
}

static int tick_count(const Axis *axis) { return (int)lround((axis->high - axis->low) / axis->tick) + 1; }
static double tick_at(const Axis *axis, int tick) { return (round(axis->low / axis->tick) + tick) * axis->tick; }

static void fit_axes(Panel *panel, int top) {
    double last = 0, low = INFINITY, high = -INFINITY, x, y;
    for (int curve = 0; curve < SERIES; curve++)
        for (size_t i = 0; i < point_count(panel->curves, curve); i++)
            if (point_at(panel, curve, i, &x, &y)) last = fmax(last, x), low = fmin(low, y), high = fmax(high, y);
    if (low > high) low = 0, high = 1;
    panel->x = axis_over(0, last > 0 ? last : 1, false, LEFT, RIGHT);
    panel->y = axis_over(low, high, low > 0 && high > LOGARITHMIC_RATIO * low, top + PLOT_HEIGHT, top);
}

static void draw_axes(const Panel *panel, const char *unit) {
    FILE *out = panel->out;
    double top = panel->y.last_pixel, bottom = panel->y.first_pixel;
    for (int i = 0; i < tick_count(&panel->y); i++) {
        double position = tick_at(&panel->y, i), y = axis_pixel(&panel->y, position);
        fprintf(out, "<path d=\"M%d %.1fH%d\" stroke=\"#e3e3e3\"/>", LEFT, y, RIGHT);
        fprintf(out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%g</text>\n", LEFT - 7, y + 4,
                panel->y.logarithmic ? pow(10, position) : position);
    }
    for (int i = 0; i < tick_count(&panel->x); i++) {
        double position = tick_at(&panel->x, i), x = axis_pixel(&panel->x, position);
        fprintf(out, "<path d=\"M%.1f %.1fv5\" stroke=\"#555\"/>", x, bottom);
        fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">%.10g</text>\n", x, bottom + 19, position);
    }
    fprintf(out, "<path d=\"M%d %.1fV%.1fH%d\" stroke=\"#555\" fill=\"none\"/>\n", LEFT, top, bottom, RIGHT);
    fprintf(out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"middle\">%s</text>\n", (LEFT + RIGHT) / 2, bottom + 38, unit);
    fprintf(out, "<text transform=\"translate(18 %.1f) rotate(-90)\" text-anchor=\"middle\">", (top + bottom) / 2);
    print_text(panel->name, out);
}

static bool pixel_at(const Panel *panel, int curve, size_t index, double *x, double *y) {
    if (!point_at(panel, curve, index, x, y)) return false;
    *x = axis_pixel(&panel->x, *x);
    *y = axis_pixel(&panel->y, panel->y.logarithmic ? log10(*y) : *y);
    return true;
}

static void draw_curve(const Panel *panel, int curve) {
    size_t count = point_count(panel->curves, curve);
    if (!count) return;
    double x, y;
    fprintf(panel->out, "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"1.6\" points=\"", series[curve].colour);
    for (size_t i = 0; i < count; i++)
        if (pixel_at(panel, curve, i, &x, &y)) fprintf(panel->out, "%.1f,%.1f ", x, y);
    fputs("\"/>\n", panel->out);
    for (size_t i = 0; i < count && count <= MOST_MARKERS; i++)
        if (pixel_at(panel, curve, i, &x, &y))
            fprintf(panel->out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.5\" fill=\"%s\"/>\n", x, y,
                    series[curve].colour);
}

static void draw_heading(const char *title, const json_t *curves, FILE *out) {
    json_t *text = json_string(title); /* NULL unless it is UTF-8, which XML requires */
    fprintf(out, "<text x=\"%d\" y=\"24\" font-size=\"15\" font-weight=\"bold\">", LEFT);
    print_text(text ? title : "", out);
    json_decref(text);
    for (int curve = SERIES - 1, x = RIGHT - 56; curve >= 0; curve--) {
        if (!point_count(curves, curve)) continue;
        fprintf(out, "<path d=\"M%d 20h22\" stroke=\"%s\" stroke-width=\"2.5\"/><text x=\"%d\" y=\"24\">%s</text>\n", x,
                series[curve].colour, x + 27, series[curve].name);
        x -= 76;
    }
}

/* An object with a member for each mean of either curve. */
static json_t *mean_names(const json_t *curves) {
    json_t *names = json_object();
    for (int curve = 0; curve < SERIES; curve++) {
        json_t *first = json_array_get(json_object_get(curves, series[curve].name), 0);
        json_object_update_missing(names, json_object_get(first, "means"));
    }
    return names;
}

bool plot_write(const char *path, const char *title, const char *unit, const json_t *curves, Error *error) {
    nnc_new_file file;
    if (!nnc_file_create(&file, path, error->message)) return false;
    json_t *names = mean_names(curves);
    int height = HEADING + PANEL * (int)json_object_size(names), top = HEADING;
    fprintf(file.stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
            "font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            WIDTH, height, WIDTH, height);
    draw_heading(title, curves, file.stream);
    for (void *member = json_object_iter(names); member; member = json_object_iter_next(names, member), top += PANEL) {
        Panel panel = {.out = file.stream, .curves = curves, .name = json_object_iter_key(member)};
        fit_axes(&panel, top);
        draw_axes(&panel, unit);
        for (int curve = 0; curve < SERIES; curve++) draw_curve(&panel, curve);
    }
    fputs("</svg>\n", file.stream);
    json_decref(names);
    return nnc_file_commit(&file, error->message);
}
