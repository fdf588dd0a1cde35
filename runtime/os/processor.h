/* What depends on the processor's architecture. */
#ifndef NNC_PROCESSOR_H
#define NNC_PROCESSOR_H

#include "../nnc_plan.h"

#include <stdbool.h>
#include <string.h>

/* Kernels run with denormals flushed to zero, rounding to nearest and no traps, whatever the host has chosen.
   nnc_enter_kernel_mode returns the mode to restore. */
#if defined(__x86_64__)
#include <emmintrin.h>

static inline bool nnc_processor_runs(nnc_plan_kind kind) {
    if (kind == NNC_PLAN_AVX2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (kind == NNC_PLAN_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return kind == NNC_PLAN_CPU;
}

static inline void nnc_restore_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }

static inline uint64_t nnc_enter_kernel_mode(void) {
    enum { FLAGS = 0x3f, DENORMALS_ARE_ZERO = 0x40, NO_TRAPS = 0x1f80, FLUSH_TO_ZERO = 0x8000 };
    unsigned mode = _mm_getcsr();
    nnc_restore_mode((mode & FLAGS) | DENORMALS_ARE_ZERO | NO_TRAPS | FLUSH_TO_ZERO);
    return mode;
}

static inline void nnc_pause(void) { _mm_pause(); }

/* Copies to aligned memory that other cores have read. An ordinary store would wait to take each line back from them.
 */
static inline void nnc_overwrite_shared(char *to, const char *from, size_t bytes) {
    size_t whole = bytes - bytes % NNC_ALIGNMENT;
    for (size_t at = 0; at < whole; at += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i_u *)(from + at)));
    _mm_sfence();
    memmove(to + whole, from + whole, bytes - whole);
}

#elif defined(__aarch64__)

static inline bool nnc_processor_runs(nnc_plan_kind kind) { return kind == NNC_PLAN_CPU; }

static inline void nnc_restore_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }

static inline uint64_t nnc_enter_kernel_mode(void) {
    enum { FLUSH_TO_ZERO = 1 << 24 };
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    nnc_restore_mode(FLUSH_TO_ZERO);
    return mode;
}

/* `yield` takes no time on most cores. */
static inline void nnc_pause(void) { __asm__ volatile("isb"); }

static inline void nnc_overwrite_shared(char *to, const char *from, size_t bytes) { memmove(to, from, bytes); }

#else
#error "nnc runs on x86-64 and AArch64"
#endif

#endif
