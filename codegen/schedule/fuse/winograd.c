/* Winograd's F(4, r) along one axis of a convolution: r + 3 products give four outputs of r taps, in place of 4r. A
   longer filter than five is cut into runs of four taps. The transforms are small contractions with constant matrices,
   so the scheduler treats them like any others.

   A convolution is a form in three tensors, image[i + t] * filter[t] * output[i], and each gradient is the same form
   solved for another of them. So one routine serves all: it takes two of them to the points, multiplies there, and
   brings the third back. */
#include "codegen/schedule/fuse/prepare.h"

#include "ir/support/integers.h"

#include <math.h>
#include <stdlib.h>

enum { RUN = 4, FEWEST_TAPS = 3, MOST_TAPS = 5, MOST_POINTS = MOST_TAPS + RUN - 1 };

/* By the number of taps. The last point is infinity. These round far less than whole numbers do, and their powers are
   exact. */
static const double FINITE_POINTS[MOST_TAPS + 1][MOST_POINTS - 1] = {
    [3] = {0, 0.625, -0.625, 1.5, -1.5},
    [4] = {0.25, -0.25, 0.875, -0.875, 1.75, -1.75},
    [5] = {0, 0.5, -0.5, 1, -1, 2, -2},
};

typedef enum { IMAGE, FILTER, OUTPUT } Part;

/* Between the points and a run of one part's elements. */
typedef struct {
    Part part;
    int taps;
} Transform;

static int points_for(int taps) { return taps + RUN - 1; }
static int run_length(Transform t) { return t.part == IMAGE ? points_for(t.taps) : t.part == FILTER ? t.taps : RUN; }

/* The coefficients of the polynomial that is 0 at every finite point but this one. Returns its value there. */
static double vanishing_polynomial(int taps, int point, double coefficients[MOST_POINTS]) {
    const double *at = FINITE_POINTS[taps];
    int finite = points_for(taps) - 1;
    double value = 1;
    for (int k = 0; k < MOST_POINTS; k++) coefficients[k] = k == 0;
    for (int other = 0; other < finite; other++) {
        if (other == point) continue;
        for (int k = finite; k >= 0; k--) coefficients[k] = (k ? coefficients[k - 1] : 0) - at[other] * coefficients[k];
        if (point < finite) value *= at[point] - at[other];
    }
    return value;
}

static double matrix_element(Transform t, int point, int k) {
    double coefficients[MOST_POINTS], scale = vanishing_polynomial(t.taps, point, coefficients);
    if (t.part == IMAGE) return coefficients[k];
    double power = point < points_for(t.taps) - 1 ? pow(FINITE_POINTS[t.taps][point], k) : k == run_length(t) - 1;
    return t.part == FILTER ? power / scale : power;
}

static Node *matrix_of(Preparer *p, Transform t) {
    int *known = table_at(p->graph->program->arena, &p->matrices, &t, sizeof t);
    if (*known >= 0) return p->graph->nodes.items[*known];
    int length = run_length(t), count = points_for(t.taps) * length;
    float *elements = NEW(p->graph->arena, float, count);
    for (int i = 0; i < count; i++) elements[i] = (float)matrix_element(t, i / length, i % length);
    Node *matrix = graph_literal(p->graph, DTYPE_F32, &(Shape){2, {points_for(t.taps), length}}, elements);
    *known = matrix->id;
    return matrix;
}

/* The positions or the taps of a window, as a loop axis. */
typedef struct {
    int axis, length, runs;
    Transform transform;
} Side;

/* Where a contraction has that form. The result has the kept side, and the operand that is not the image has the other.
 */
typedef struct {
    int image, image_coordinate, other_coordinate;
    Side kept, reduced;
    bool flipped; /* the taps run backwards */
} Window;

static const Side *taps_of(const Window *w) { return w->kept.transform.part == FILTER ? &w->kept : &w->reduced; }

/* The only coordinate that follows the axis, or NO_AXIS. */
static int coordinate_of(const Map *map, int axis) {
    int found = NO_AXIS, count = 0;
    for (int d = 0; d < map->rank; d++)
        if (map->at[d].scale[axis]) found = d, count++;
    return count == 1 ? found : NO_AXIS;
}

/* The shorter side is the filter. */
static void cut_into_runs(Window *w) {
    Side *filter = w->kept.length < w->reduced.length ? &w->kept : &w->reduced;
    Side *output = filter == &w->kept ? &w->reduced : &w->kept;
    int taps = filter->length > MOST_TAPS ? RUN : filter->length;
    filter->transform = (Transform){FILTER, taps};
    filter->runs = (int)ceil_div(filter->length, taps);
    output->transform = (Transform){OUTPUT, taps};
    output->runs = (int)ceil_div(output->length, RUN);
}

/* Of the products, though the last runs may not be full. */
static bool saves_a_third(const Window *w) {
    int taps = w->kept.transform.taps;
    return taps >= FEWEST_TAPS && max_of(w->kept.length, w->reduced.length) >= RUN &&
           3L * w->kept.runs * w->reduced.runs * points_for(taps) <= 2L * w->kept.length * w->reduced.length;
}

/* The axes that move a coordinate by one element. */
static AxisSet unit_axes(const Affine *at, const Shape *loops) {
    AxisSet axes = 0;
    for (int a = 0; a < loops->rank; a++)
        if (abs(at->scale[a]) == 1 && loops->dims[a] > 1) axes |= axis_set(a);
    return axes;
}

static bool is_window(const Node *node, Window *w) {
    const Map *image = &node->maps[w->image], *other = &node->maps[!w->image];
    const Affine *at = &image->at[w->image_coordinate];
    AxisSet axes = unit_axes(at, &node->loops);
    if (__builtin_popcount(axes) != 2) return false;
    int first = __builtin_ctz(axes), second = __builtin_ctz(axes & (axes - 1));
    if (first >= node->shape.rank || second < node->shape.rank || (node->bound.step && node->bound.axis == second))
        return false;
    w->kept = (Side){first, node->loops.dims[first]};
    w->reduced = (Side){second, node->loops.dims[second]};
    cut_into_runs(w);
    w->flipped = at->scale[taps_of(w)->axis] < 0;
    w->other_coordinate = coordinate_of(other, second);
    if (w->flipped && taps_of(w) == &w->kept && w->kept.runs > 1) return false;
    return saves_a_third(w) && at->scale[first + second - taps_of(w)->axis] == 1 &&
           coordinate_of(image, first) != NO_AXIS && coordinate_of(image, second) != NO_AXIS &&
           !(map_axes(other, &node->loops) & axis_set(first)) && w->other_coordinate != NO_AXIS &&
           affine_axes(&other->at[w->other_coordinate], &node->loops) == axis_set(second);
}

/* The axes that share the image's coordinate with the window, as the rows do after a merge. */
static AxisSet axes_beside(const Affine *window, const Shape *loops) {
    return affine_axes(window, loops) & ~unit_axes(window, loops);
}

/* The transforms pay only if each element takes part in many products, and the more points, the more. */
static bool pays(const Preparer *p, const Node *node, const Window *w) {
    const Shape *image = &node->args[w->image]->shape, *other = &node->args[!w->image]->shape;
    AxisSet beside = axes_beside(&node->maps[w->image].at[w->image_coordinate], &node->loops);
    double across = (double)shape_elements(image) / image->dims[w->image_coordinate];
    double read = across * (double)positions_on(&node->loops, beside) * (w->kept.length + w->reduced.length - 1);
    double largest = fmax(fmax(read, (double)shape_elements(image)),
                          (double)max_of(shape_elements(other), shape_elements(&node->shape)));
    int64_t widest = max_of(node->loops.rank, max_of(other->rank, image->rank + __builtin_popcount(beside)));
    double effort = pow((double)points_for(w->kept.transform.taps) / points_for(FEWEST_TAPS), 2);
    return widest + 2 < MAX_AXES && largest * MOST_POINTS <= MAX_ELEMENTS &&
           (double)shape_elements(&node->loops) >= p->costs->winograd_products * effort * largest;
}

static bool find_window(const Preparer *p, const Node *node, Window *w) {
    for (w->image = 0; w->image < 2; w->image++)
        for (w->image_coordinate = node->maps[w->image].rank - 1; w->image_coordinate >= 0; w->image_coordinate--)
            if (is_window(node, w) && pays(p, node, w)) return true;
    return false;
}

/* `count` runs of a tensor's `coordinate`, `step` apart in elements and RUN steps apart from each other. */
typedef struct {
    int tensor, coordinate, start, step, count;
    Transform transform;
} Runs;

/* Replaces the coordinate by the point and the run. A convolution and its filter's gradient share the image's. */
static Node *to_points(Preparer *p, Node *x, Runs runs) {
    runs.tensor = x->id;
    int known = *table_at(p->graph->program->arena, &p->transformed, &runs, sizeof runs), d = runs.coordinate;
    if (known >= 0) return p->graph->nodes.items[known];
    Shape shape = shape_insert(&x->shape, d, points_for(runs.transform.taps));
    shape.dims[d + 1] = runs.count;
    Shape loops = shape_insert(&shape, shape.rank, run_length(runs.transform));
    Map maps[2] = {{.rank = x->shape.rank}, {2, {affine_axis(d), affine_axis(shape.rank)}}};
    for (int e = 0; e < x->shape.rank; e++) maps[0].at[e] = affine_axis(e + (e >= d));
    maps[0].at[d].offset = runs.start;
    maps[0].at[d].scale[d + 1] = RUN * runs.step;
    maps[0].at[d].scale[shape.rank] = runs.step;
    Node *points =
        padded_contraction(p, (Node *[]){x, matrix_of(p, runs.transform)}, maps, &loops, shape.rank, (Bound){0});
    *table_at(p->graph->program->arena, &p->transformed, &runs, sizeof runs) = points->id;
    return points;
}

/* The map of such a result, given the `map` of the tensor that it came from. */
static Map map_of_points(const Map *map, int coordinate, int point_axis, Affine run) {
    Map result = {.rank = map->rank + 1};
    for (int d = 0; d < map->rank; d++) result.at[d + (d >= coordinate)] = map->at[d];
    result.at[coordinate] = affine_axis(point_axis);
    result.at[coordinate + 1] = run;
    return result;
}

/* The side's axis of `x` holds the points, and the next one the runs. The side's elements take their place. */
static Node *from_points(Preparer *p, Node *x, const Side *side, bool flipped) {
    int axis = side->axis, length = run_length(side->transform);
    Shape shape = x->shape;
    shape.dims[axis] = side->runs;
    shape.dims[axis + 1] = length;
    Map maps[2] = {map_identity(shape.rank), {2, {affine_axis(shape.rank)}}};
    maps[0].at[axis] = affine_axis(shape.rank);
    maps[0].at[axis + 1] = affine_axis(axis);
    maps[1].at[1].scale[axis + 1] = flipped ? -1 : 1;
    maps[1].at[1].offset = flipped ? length - 1 : 0;
    Shape loops = shape_insert(&shape, shape.rank, x->shape.dims[axis]);
    Node *runs = graph_contract(p->graph, x, matrix_of(p, side->transform), &loops, shape.rank, maps);
    Node *elements = graph_merge(p->graph, runs, axis_set(axis + 1));
    return side->length % length ? graph_narrow(p->graph, elements, axis, 0, side->length) : elements;
}

/* The loops with each side in runs, and the points before the kept one. */
static Map loops_at_points(const Node *node, const Window *w, Shape *loops) {
    Map moved = {.rank = node->loops.rank};
    for (int a = 0; a < moved.rank; a++) moved.at[a] = affine_axis(a + (a >= w->kept.axis));
    *loops = node->loops;
    loops->dims[w->kept.axis] = w->kept.runs;
    loops->dims[w->reduced.axis] = w->reduced.runs;
    *loops = shape_insert(loops, w->kept.axis, points_for(w->kept.transform.taps));
    return moved;
}

/* Without the zeros after it, the last run would take in what follows the `length` elements that are read. */
static Node *only_the_span(Graph *graph, Node *x, Runs *runs, int length) {
    int after = runs->start + runs->step * length;
    bool fills_its_runs = length == RUN * (runs->count - 1) + run_length(runs->transform);
    if (fills_its_runs || after < 0 || after >= x->shape.dims[runs->coordinate]) return x;
    Shape shape = x->shape;
    Map map = map_identity(shape.rank);
    shape.dims[runs->coordinate] = length;
    map.at[runs->coordinate].scale[runs->coordinate] = runs->step;
    map.at[runs->coordinate].offset = runs->start;
    runs->start = 0;
    runs->step = 1;
    return graph_view(graph, x, &shape, &map);
}

/* Gives each axis beside the window a coordinate of its own. */
static Node *window_apart(Preparer *p, Node *x, const Shape *loops, const Window *w, Map *map) {
    Affine *window = &map->at[w->image_coordinate];
    AxisSet others = axes_beside(window, loops);
    if (!others) return x;
    struct {
        int tensor;
        Shape shape;
        Map map;
    } view = {x->id, x->shape, map_identity(x->shape.rank)};
    Affine *joined = &view.map.at[w->image_coordinate];
    for (int a = 0; a < loops->rank; a++) {
        if (!(others & axis_set(a))) continue;
        joined->scale[view.shape.rank] = window->scale[a];
        window->scale[a] = 0;
        view.shape.dims[view.shape.rank++] = loops->dims[a];
        map->at[map->rank++] = affine_axis(a);
    }
    Range range = affine_range(window, loops);
    view.shape.dims[w->image_coordinate] = (int)(range.high - range.low + 1);
    joined->offset = (int)range.low;
    window->offset -= joined->offset;
    int *known = table_at(p->graph->program->arena, &p->transformed, &view, sizeof view);
    if (*known < 0) *known = graph_view(p->graph, x, &view.shape, &view.map)->id;
    return p->graph->nodes.items[*known];
}

static Node *image_at_points(Preparer *p, const Node *node, const Window *w, Node *x, const Map *moved, Map *map) {
    *map = node->maps[w->image];
    x = window_apart(p, x, &node->loops, w, map);
    int start = map->at[w->image_coordinate].offset - (w->flipped ? taps_of(w)->length - 1 : 0);
    Runs runs = {0, w->image_coordinate, start, 1, w->kept.runs + w->reduced.runs - 1, {IMAGE, w->kept.transform.taps}};
    x = only_the_span(p->graph, x, &runs, w->kept.length + w->reduced.length - 1);
    Affine run = moved->at[w->kept.axis];
    affine_add(&run, &moved->at[w->reduced.axis], 1);
    *map = map_compose(map, moved);
    *map = map_of_points(map, runs.coordinate, w->kept.axis, run);
    return to_points(p, x, runs);
}

static Node *other_at_points(Preparer *p, const Node *node, const Window *w, Node *x, const Map *moved, Map *map) {
    const Side *side = &w->reduced;
    const Affine *at = &node->maps[!w->image].at[w->other_coordinate];
    Runs runs = {0, w->other_coordinate, at->offset, at->scale[side->axis], side->runs, side->transform};
    if (w->flipped && side == taps_of(w)) {
        runs.start += runs.step * (side->length - 1);
        runs.step = -runs.step;
    }
    x = only_the_span(p->graph, x, &runs, side->length);
    *map = map_compose(&node->maps[!w->image], moved);
    *map = map_of_points(map, runs.coordinate, w->kept.axis, moved->at[side->axis]);
    return to_points(p, x, runs);
}

/* A filter's transform is f32, so it undoes what encoding saves. That matters once the filter outweighs the image. */
static bool undoes_encoding(const Graph *graph, const Node *filter, const Node *image) {
    return node_encoding(graph, filter) && shape_elements(&filter->shape) > shape_elements(&image->shape);
}

Node *winograd_contraction(Preparer *p, const Node *node, Node *const *args) {
    Window w;
    if (!find_window(p, node, &w) || undoes_encoding(p->graph, args[!w.image], args[w.image])) return NULL;
    Shape loops;
    Map moved = loops_at_points(node, &w, &loops), maps[2];
    Node *image = image_at_points(p, node, &w, args[w.image], &moved, &maps[0]);
    Node *other = other_at_points(p, node, &w, args[!w.image], &moved, &maps[1]);
    Bound bound = {node->bound.axis + 1, node->bound.step};
    Node *products = padded_contraction(p, (Node *[]){image, other}, maps, &loops, node->shape.rank + 1, bound);
    return from_points(p, products, &w.kept, w.flipped && taps_of(&w) == &w.kept);
}
