/* A program compiled for two processes, with an app's own way of summing: a socket between two threads. */
#include "helpers.h"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

RUNTIME_SUITE(group);

extern const nnc_program halved_program;

enum { STEPS = 20, CHUNK = 256 };

typedef struct {
    int socket;
    nnc_model *model;
    nnc_status status;
    float loss;
} Half;

static int sum(void *context, float *values, size_t count) {
    const Half *half = context;
    float theirs[CHUNK];
    for (size_t done = 0; done < count; done += CHUNK) {
        size_t part = count - done < CHUNK ? count - done : CHUNK;
        ssize_t bytes = (ssize_t)(part * sizeof *values);
        if (send(half->socket, values + done, bytes, MSG_NOSIGNAL) != bytes ||
            recv(half->socket, theirs, bytes, MSG_WAITALL) != bytes)
            return 7;
        for (size_t i = 0; i < part; i++) values[done + i] += theirs[i];
    }
    return 0;
}

static void *train_half(void *context) {
    Half *half = context;
    int first, count = nnc_own_rows(half->model, ROWS, &first);
    for (int step = 0; step < STEPS && half->status == NNC_OK; step++) {
        Batch batch = batch_at(step);
        nnc_write(half->model, "x", batch.x + first, count * sizeof *batch.x);
        nnc_write(half->model, "label", batch.label + first, count * sizeof *batch.label);
        half->status = nnc_run(half->model, "train", ROWS);
    }
    if (half->status == NNC_OK) half->status = nnc_read(half->model, "loss", &half->loss, sizeof half->loss);
    return NULL;
}

static void open_halves(Half halves[2]) {
    int sockets[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    for (int p = 0; p < 2; p++) {
        nnc_options options = {.seed = 1, .group = &(nnc_group){p, 2, sum, &halves[p]}};
        halves[p] = (Half){sockets[p], open_model(&halved_program, options)};
    }
}

Test(group, two_halves_train_as_one_whole) {
    Half halves[2];
    open_halves(halves);
    OK(halves[1].model, nnc_move(halves[1].model, "cpu"));
    pthread_t other;
    cr_assert_eq(pthread_create(&other, NULL, train_half, &halves[1]), 0);
    train_half(&halves[0]);
    pthread_join(other, NULL);
    float weights[2][CLASSES];
    for (int p = 0; p < 2; p++) {
        OK(halves[p].model, halves[p].status);
        OK(halves[p].model, nnc_read(halves[p].model, "4.bias", weights[p], sizeof weights[p]));
        nnc_close(halves[p].model);
    }
    cr_assert_arr_eq(weights[0], weights[1], sizeof weights[0]);
    nnc_model *whole = open_model(&small_program, (nnc_options){.seed = 1});
    float loss = train_steps(whole, 0, STEPS);
    cr_assert_float_eq(halves[1].loss, loss, 1e-4);
    nnc_close(whole);
}

Test(group, a_failed_sum_fails_the_run) {
    Half halves[2];
    open_halves(halves);
    close(halves[1].socket);
    FAILS(halves[0].model, nnc_run(halves[0].model, "train", ROWS), NNC_DEVICE, "failed with code 7");
    for (int p = 0; p < 2; p++) nnc_close(halves[p].model);
}

Test(group, the_group_must_suit_the_program) {
    expect_no_model(&halved_program, (nnc_options){0}, NNC_INVALID, "compiled with --processes 2");
    expect_no_model(&small_program, (nnc_options){.group = &(nnc_group){0, 2, sum}}, NNC_INVALID, "group has 2");
    expect_no_model(&halved_program, (nnc_options){.group = &(nnc_group){2, 2, sum}}, NNC_INVALID, "from 0 to 1");
    expect_no_model(&halved_program, (nnc_options){.group = &(nnc_group){0, 2}}, NNC_INVALID, "null pointer");
}
