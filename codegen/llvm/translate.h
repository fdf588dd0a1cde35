/* From the loop IR to LLVM's. */
#ifndef NNC_CODEGEN_LLVM_TRANSLATE_H
#define NNC_CODEGEN_LLVM_TRANSLATE_H

#include "codegen/loop/code.h"

#include <llvm-c/Core.h>

/* The state of translating a kernel, or a maths function into the middle of one. */
typedef struct {
    Arena *arena;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMValueRef function;
    LLVMBuilderRef builder, prologue;
    const LoopFunction *f;
    LLVMValueRef *values;       /* by Value */
    int *depths;                /* by Value: of the innermost block in which it can change */
    LLVMValueRef parameters[2]; /* of a maths function */
} Translator;

void translate_kernel(Arena *arena, LLVMModuleRef module, const LoopFunction *f, const char *symbol);
/* A constant, or a pure instruction other than a call. */
LLVMValueRef translate_pure(const Translator *t, Value value);
LLVMValueRef translate_load(const Translator *t, const Instruction *load);
void translate_store(const Translator *t, const Instruction *store);
void translate_prefetch(const Translator *t, const Instruction *prefetch);

LLVMTypeRef llvm_type(const Translator *t, LoopScalar scalar, int lanes);
LLVMValueRef llvm_integer(const Translator *t, LoopScalar scalar, int64_t number);
/* Calls an intrinsic. `overloads` are the types that its full name mentions. */
LLVMValueRef llvm_intrinsic(const Translator *t, const char *name, LLVMTypeRef *overloads, int overload_count,
                            LLVMValueRef *args, int arg_count);

#endif
