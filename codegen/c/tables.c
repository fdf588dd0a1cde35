#include "codegen/c/tables.h"

#include "codegen/loop/code.h"

enum { JOB_WORDS = 4 };

typedef LIST(uint64_t) Words;

static void note_call(Signature *signature, int count, const uint64_t *offsets, bool is_first) {
    for (int a = 0; a < count; a++) {
        Argument *argument = &signature->arguments[a];
        if (is_first) argument->offset = offsets[a];
        argument->set_bits |= offsets[a];
        if (argument->varies || offsets[a] == argument->offset) continue;
        argument->varies = true;
        argument->slot = signature->slots++;
    }
}

static Signature *find_signatures(Arena *arena, const Build *build) {
    const nnc_plan *plan = &build->plan;
    Signature *signatures = NEW(arena, Signature, build->functions.count);
    bool *is_called = NEW(arena, bool, build->functions.count);
    for (int k = 0; k < build->functions.count; k++)
        signatures[k].arguments = NEW(arena, Argument, build->functions.items[k]->argument_count);
    for (uint32_t c = 0; c < plan->call_count; c++) {
        uint32_t k = plan->calls[c].kernel;
        note_call(&signatures[k], build->functions.items[k]->argument_count, plan->args + plan->calls[c].first_arg,
                  !is_called[k]);
        is_called[k] = true;
    }
    return signatures;
}

static uint64_t code_of_call(const nnc_plan *plan, const nnc_plan_job *job, uint32_t call) {
    return call < job->call_count ? (uint64_t)function_code((int)plan->calls[job->first_call + call].kernel) : 0;
}

static void add_calls(Arena *arena, const Build *build, const Tables *tables, const nnc_plan_job *job, Words *words) {
    for (uint32_t c = 0; c < job->call_count; c++) {
        const nnc_plan_call *call = &build->plan.calls[job->first_call + c];
        const Signature *signature = &tables->signatures[call->kernel];
        int first = words->count;
        for (int slot = 0; slot < signature->slots; slot++) PUSH(arena, *words, 0);
        for (int a = 0; a < build->functions.items[call->kernel]->argument_count; a++)
            if (signature->arguments[a].varies)
                words->items[first + signature->arguments[a].slot] = build->plan.args[call->first_arg + a];
        PUSH(arena, *words, code_of_call(&build->plan, job, c + 1));
    }
}

static Words list_words(Arena *arena, const Build *build, const Tables *tables) {
    const nnc_plan *plan = &build->plan;
    int job_words = JOB_WORDS * (int)plan->job_count;
    Words words = {.items = NEW(arena, uint64_t, job_words), .count = job_words, .capacity = job_words};
    for (const nnc_plan_stage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
        uint64_t first_tile = 0;
        for (uint32_t j = stage->first_job; j < stage->first_job + stage->job_count; j++) {
            const nnc_plan_job *job = &plan->jobs[j];
            uint64_t record[JOB_WORDS] = {stage->job_count, first_tile, code_of_call(plan, job, 0), words.count};
            for (int w = 0; w < JOB_WORDS; w++) words.items[JOB_WORDS * j + w] = record[w];
            add_calls(arena, build, tables, job, &words);
            first_tile += job->tiles;
        }
    }
    return words;
}

/* Two to each of the plan's words, for a little-endian device. */
static void pack_narrow(Words *words) {
    for (int w = 0; w < words->count; w++) {
        if (w % 2) words->items[w / 2] |= words->items[w] << 32;
        else words->items[w / 2] = words->items[w];
    }
    words->count = (words->count + 1) / 2;
}

Tables fill_tables(Arena *arena, Build *build) {
    Tables tables = {find_signatures(arena, build), .has_wide_words = build->plan.arena_bytes > UINT32_MAX};
    Words words = list_words(arena, build, &tables);
    if (!tables.has_wide_words) pack_narrow(&words);
    build->plan.tables = words.items;
    build->plan.table_count = (uint32_t)words.count;
    return tables;
}
