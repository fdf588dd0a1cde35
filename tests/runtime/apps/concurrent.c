/* Several models on several threads at once, each with workers of its own, for ThreadSanitizer to watch. It cannot see
   inside compiled kernels, so each thread also runs a program whose kernels are in C. */
#include "tests/runtime/relay.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { HOSTS = 3, STEPS = 20, TERMS = 5000 };

extern const nnc_program model_program;

typedef struct {
    pthread_t thread;
    int threads;
    uint64_t relayed;
    float loss;
    size_t terms;
} Host;

static float train(int threads) {
    const float x[8][5] = {{1, 2}, {3}, {0, 0, 1}};
    float loss = -1;
    nnc_model *model;
    nnc_open(&model_program, &(nnc_options){.threads = threads}, &model);
    nnc_write(model, "x", x, sizeof x);
    for (int step = 0; step < STEPS; step++) {
        nnc_run(model, "train", 8);
        if (step == STEPS / 2) usleep(20000); /* the workers fall asleep */
    }
    nnc_read(model, "loss", &loss, sizeof loss);
    nnc_close(model);
    return loss;
}

static size_t unite(int threads) {
    nnc_sparse *part = nnc_sparse_new(), *sum = nnc_sparse_new();
    for (int t = 0; t < TERMS; t++) nnc_sparse_add(part, t, 1);
    nnc_sparse_union(sum, (nnc_sparse *[]){part, part}, 2, threads);
    const nnc_sparse_item *items;
    size_t count = 0;
    nnc_sparse_list(sum, &items, &count);
    nnc_sparse_free(part), nnc_sparse_free(sum);
    return count;
}

static void *work(void *argument) {
    Host *host = argument;
    Relay relay;
    relay_make(&relay, 1);
    host->relayed = relay_run(&relay, host->threads, STEPS);
    host->loss = train(host->threads);
    host->terms = unite(host->threads);
    return NULL;
}

int main(void) {
    Host hosts[HOSTS];
    for (int h = 0; h < HOSTS; h++) {
        hosts[h].threads = h + 1;
        pthread_create(&hosts[h].thread, NULL, work, &hosts[h]);
    }
    for (int h = 0; h < HOSTS; h++) {
        pthread_join(hosts[h].thread, NULL);
        printf("%d %zu %llx %a\n", hosts[h].relayed && hosts[h].loss > 0, hosts[h].terms,
               (unsigned long long)hosts[h].relayed, hosts[h].loss);
    }
}
