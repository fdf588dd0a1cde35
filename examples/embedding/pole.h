/* A pole hinged on a cart, which is pushed left or right fifty times a second. */
#ifndef POLE_H
#define POLE_H

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

/* A policy has succeeded when it keeps the pole up this many steps, in each of this many trials. */
enum { POLE_STEPS = 500, POLE_TRIALS = 10 };

typedef struct {
    float position, velocity, angle, spin;
} Pole;

static inline float uniform(void) { return (float)(rand() / (RAND_MAX + 1.0)); }

static inline Pole pole_start(void) {
    float values[4];
    for (int v = 0; v < 4; v++) values[v] = 0.1F * uniform() - 0.05F;
    return (Pole){values[0], values[1], values[2], values[3]};
}

/* Returns whether the pole is still up and the cart still on its track. */
static inline bool pole_push(Pole *pole, bool right) {
    const float gravity = 9.8F, mass = 1.1F, pole_mass = 0.1F, half_length = 0.5F, force = 10, seconds = 0.02F;
    float sine = sinf(pole->angle), cosine = cosf(pole->angle);
    float push = ((right ? force : -force) + pole_mass * half_length * pole->spin * pole->spin * sine) / mass;
    float turn = (gravity * sine - cosine * push) / (half_length * (4.0F / 3 - pole_mass * cosine * cosine / mass));
    pole->position += seconds * pole->velocity;
    pole->velocity += seconds * (push - pole_mass * half_length * turn * cosine / mass);
    pole->angle += seconds * pole->spin;
    pole->spin += seconds * turn;
    return fabsf(pole->position) < 2.4F && fabsf(pole->angle) < 0.21F;
}

/* `policy` says whether to push right. */
static inline bool pole_balances(bool (*policy)(void *context, const Pole *pole), void *context) {
    for (int trial = 0; trial < POLE_TRIALS; trial++) {
        Pole pole = pole_start();
        for (int step = 0; step < POLE_STEPS; step++)
            if (!pole_push(&pole, policy(context, &pole))) return false;
    }
    return true;
}

#endif
