#include "tests/distributed/launched.h"

#include <math.h>
#include <stdlib.h>

void launch(int processes) {
    char launcher[sizeof LAUNCH + 16];
    snprintf(launcher, sizeof launcher, LAUNCH " %d", processes);
    setenv("NNC_TEST_LAUNCHER", processes ? launcher : "", true);
}

static void expect_same_loss(const json_t *found, const json_t *expected) {
    cr_assert_eq(json_is_null(json_object_get(found, "loss")), json_is_null(json_object_get(expected, "loss")));
    if (json_is_null(json_object_get(expected, "loss"))) return;
    double loss = number_at(expected, "loss");
    cr_expect_float_eq(number_at(found, "loss"), loss, 1e-4 * fabs(loss));
}

void expect_same_course(const char *log, const char *expected_log) {
    for (const char *const *event = (const char *[]){"step", "epoch", NULL}; *event; event++) {
        const json_t *found = logged(log, *event), *expected = logged(expected_log, *event);
        cr_assert(json_array_size(expected) > 0 && json_array_size(found) == json_array_size(expected));
        for (size_t i = 0; i < json_array_size(expected); i++) {
            const json_t *have = json_array_get(found, i), *want = json_array_get(expected, i);
            expect_same_loss(have, want);
            if (json_object_get(want, "test"))
                expect_same_loss(json_object_get(have, "test"), json_object_get(want, "test"));
        }
    }
}
