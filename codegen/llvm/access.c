/* Loads and stores. No address is marked `inbounds`, because a masked one may lie anywhere. */
#include "codegen/llvm/translate.h"

#include <llvm/Config/llvm-config.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TERMS = 16 };

static LLVMValueRef operand(const Translator *t, const Instruction *access, int which) {
    return t->values[access->args[which]];
}

static LLVMValueRef advance(const Translator *t, const Instruction *access, LLVMValueRef pointer, LLVMValueRef by) {
    LLVMTypeRef element = llvm_type(t, loop_type(t->f, access->args[ACCESS_ARRAY]).scalar, 1);
    return LLVMBuildGEP2(t->builder, element, pointer, &by, 1, "");
}

/* An index as a constant plus multiples of values, with those that change least often first. */
typedef struct {
    int64_t constant;
    int count;
    struct {
        Value value;
        int64_t factor;
    } terms[MAX_TERMS];
} Sum;

/* `room` is how many terms it may add. */
static void add_terms(const Translator *t, Sum *sum, Value index, int64_t factor, int room) {
    const Instruction *in = instruction_of(t->f, index);
    int64_t number = 0;
    int before = sum->count;
    if (loop_known(t->f, index, &number)) {
        sum->constant += factor * number;
    } else if (in->code == CODE_BINARY && in->kind == LOOP_MUL && loop_known(t->f, in->args[1], &number)) {
        add_terms(t, sum, in->args[0], factor * number, room);
    } else if (in->code == CODE_BINARY && in->kind == LOOP_ADD && room > 1) {
        add_terms(t, sum, in->args[0], factor, room - 1);
        add_terms(t, sum, in->args[1], factor, room - (sum->count - before));
    } else {
        int at = sum->count++;
        for (; at > 0 && t->depths[sum->terms[at - 1].value] > t->depths[index]; at--)
            sum->terms[at] = sum->terms[at - 1];
        sum->terms[at].value = index;
        sum->terms[at].factor = factor;
    }
}

/* Intel's cores split a multiply-add in two if the address that it broadcasts from has an index register. An empty
   piece of assembly hides the sum from LLVM, which would otherwise fold it into every instruction. */
static LLVMValueRef in_one_register(const Translator *t, LLVMValueRef address) {
    static const char CONSTRAINTS[] = "=r,0", *const PROMISES[] = {"memory", "nounwind", "willreturn"};
    LLVMTypeRef pointer = LLVMTypeOf(address), type = LLVMFunctionType(pointer, &pointer, 1, false);
    LLVMValueRef nothing =
        LLVMGetInlineAsm(type, "", 0, CONSTRAINTS, strlen(CONSTRAINTS), false, false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(t->builder, type, nothing, &address, 1, "");
    for (size_t i = 0; i < sizeof PROMISES / sizeof *PROMISES; i++) {
        unsigned kind = LLVMGetEnumAttributeKindForName(PROMISES[i], strlen(PROMISES[i]));
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, LLVMCreateEnumAttribute(t->context, kind, 0));
    }
    return call;
}

/* In this order each partial address can leave the loops that it does not depend on, and neighbouring accesses share a
   base register. That is most of what LLVM's strength reduction would do, at a fraction of its compile time. */
static LLVMValueRef first_address(const Translator *t, const Instruction *access) {
    Sum sum = {0};
    add_terms(t, &sum, access->args[ACCESS_INDEX], 1, MAX_TERMS);
    LLVMValueRef address = operand(t, access, ACCESS_ARRAY);
    for (int i = 0; i < sum.count; i++) {
        LLVMValueRef term = t->values[sum.terms[i].value];
        if (sum.terms[i].factor != 1)
            term = LLVMBuildMul(t->builder, term, llvm_integer(t, LOOP_INDEX, sum.terms[i].factor), "");
        address = advance(t, access, address, term);
    }
    if (access->code == CODE_LOAD && access->lanes == 1 && sum.count && t->f->target.embeds_broadcasts)
        address = in_one_register(t, address);
    return sum.constant ? advance(t, access, address, llvm_integer(t, LOOP_INDEX, sum.constant)) : address;
}

static LLVMValueRef lane_addresses(const Translator *t, const Instruction *access, LLVMValueRef first) {
    LoopScalar width = llabs(access->number) < INT32_MAX / MAX_LANES ? LOOP_I32 : LOOP_INDEX;
    LLVMValueRef steps[MAX_LANES] = {0}, offsets = operand(t, access, ACCESS_OFFSETS);
    for (int i = 0; i < access->lanes; i++) steps[i] = llvm_integer(t, width, i * access->number);
    LLVMValueRef distances = LLVMConstVector(steps, access->lanes);
    if (offsets) {
        offsets = LLVMBuildIntCast2(t->builder, offsets, LLVMTypeOf(distances), true, "");
        distances = LLVMBuildAdd(t->builder, offsets, distances, "");
    }
    return advance(t, access, first, distances);
}

static LLVMValueRef aligned(const Instruction *access, LLVMValueRef instruction) {
    LLVMSetAlignment(instruction, scalar_bytes(access->scalar));
    return instruction;
}

/* Whether each lane's distance from the first, and whether it is enabled, are constants. Separate accesses then beat
   the gather and scatter instructions. */
static bool has_known_lanes(const Translator *t, const Instruction *access, Lanes *enabled) {
    for (int i = 0; i < access->lanes; i++) enabled->at[i] = true;
    Value mask = access->args[ACCESS_MASK];
    return !access->args[ACCESS_OFFSETS] && (!mask || loop_lanes(t->f, mask, enabled));
}

static LLVMValueRef lane_by_lane(const Translator *t, const Instruction *access, LLVMValueRef first,
                                 const Lanes *enabled) {
    LLVMValueRef stored = operand(t, access, ACCESS_VALUE);
    LLVMValueRef loaded = LLVMConstNull(llvm_type(t, access->scalar, access->lanes));
    for (int i = 0; i < access->lanes; i++) {
        if (!enabled->at[i]) continue;
        LLVMValueRef lane = llvm_integer(t, LOOP_I32, i);
        LLVMValueRef address = advance(t, access, first, llvm_integer(t, LOOP_INDEX, i * access->number));
        if (stored) {
            aligned(access, LLVMBuildStore(t->builder, LLVMBuildExtractElement(t->builder, stored, lane, ""), address));
        } else {
            LLVMValueRef element = LLVMBuildLoad2(t->builder, llvm_type(t, access->scalar, 1), address, "");
            loaded = LLVMBuildInsertElement(t->builder, loaded, aligned(access, element), lane, "");
        }
    }
    return loaded;
}

/* args[address] is the address. Its alignment is the next argument up to LLVM 21, and then an attribute of it. */
static LLVMValueRef masked(const Translator *t, const Instruction *access, const char *name, LLVMTypeRef types[2],
                           LLVMValueRef args[3], int address) {
    int alignment = scalar_bytes(access->scalar);
    if (LLVM_VERSION_MAJOR < 22) {
        LLVMValueRef all[4];
        for (int k = 0; k < 3; k++) all[k + (k > address)] = args[k];
        all[address + 1] = llvm_integer(t, LOOP_I32, alignment);
        return llvm_intrinsic(t, name, types, 2, all, 4);
    }
    LLVMValueRef call = llvm_intrinsic(t, name, types, 2, args, 3);
    LLVMSetInstrParamAlignment(call, address + 1, alignment); /* here arguments count from 1 */
    return call;
}

/* Any access that is not one plain load or store. */
static LLVMValueRef irregular(const Translator *t, const Instruction *access, LLVMValueRef first) {
    bool dense = is_dense_access(access);
    Lanes enabled = {0};
    if (!dense && has_known_lanes(t, access, &enabled)) return lane_by_lane(t, access, first, &enabled);
    LLVMValueRef address = dense ? first : lane_addresses(t, access, first);
    LLVMValueRef mask = operand(t, access, ACCESS_MASK), stored = operand(t, access, ACCESS_VALUE);
    if (!mask) mask = LLVMConstAllOnes(llvm_type(t, LOOP_BOOL, access->lanes));
    LLVMTypeRef types[2] = {llvm_type(t, access->scalar, access->lanes), LLVMTypeOf(address)};
    if (stored)
        return masked(t, access, dense ? "llvm.masked.store" : "llvm.masked.scatter", types,
                      (LLVMValueRef[]){stored, address, mask}, 1);
    return masked(t, access, dense ? "llvm.masked.load" : "llvm.masked.gather", types,
                  (LLVMValueRef[]){address, mask, LLVMConstNull(types[0])}, 0);
}

/* What a load reads in place of its tensor when a scalar mask is false. That needs no branch. */
static LLVMValueRef zeros(const Translator *t) {
    LLVMValueRef global = LLVMGetNamedGlobal(t->module, "zeros");
    if (global) return global;
    LLVMTypeRef type = llvm_type(t, LOOP_F32, MAX_LANES);
    global = LLVMAddGlobal(t->module, type, "zeros");
    LLVMSetInitializer(global, LLVMConstNull(type));
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

LLVMValueRef translate_load(const Translator *t, const Instruction *load) {
    LLVMValueRef address = first_address(t, load), mask = operand(t, load, ACCESS_MASK);
    if (!is_dense_access(load) || loop_type(t->f, load->args[ACCESS_MASK]).lanes > 1)
        return irregular(t, load, address);
    if (mask) address = LLVMBuildSelect(t->builder, mask, address, zeros(t), "");
    return aligned(load, LLVMBuildLoad2(t->builder, llvm_type(t, load->scalar, load->lanes), address, ""));
}

static void mark_streaming(const Instruction *store, LLVMValueRef instruction) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(instruction));
    LLVMMetadataRef one = LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context), 1, false));
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(context, "nontemporal", sizeof "nontemporal" - 1),
                    LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &one, 1)));
    LLVMSetAlignment(instruction, scalar_bytes(store->scalar) * store->lanes);
}

void translate_store(const Translator *t, const Instruction *store) {
    LLVMValueRef address = first_address(t, store);
    if (!is_dense_access(store) || store->args[ACCESS_MASK]) irregular(t, store, address);
    else if (store->kind == STORE_STREAMING)
        mark_streaming(store, LLVMBuildStore(t->builder, operand(t, store, ACCESS_VALUE), address));
    else aligned(store, LLVMBuildStore(t->builder, operand(t, store, ACCESS_VALUE), address));
}

void translate_prefetch(const Translator *t, const Instruction *prefetch) {
    enum { INTO_THE_SECOND = 2, INTO_ALL_CACHES = 3, AS_DATA = 1 };
    LLVMValueRef args[] = {
        first_address(t, prefetch), llvm_integer(t, LOOP_I32, prefetch->number == PREFETCH_TO_WRITE),
        llvm_integer(t, LOOP_I32, prefetch->number == PREFETCH_FOR_LATER ? INTO_THE_SECOND : INTO_ALL_CACHES),
        llvm_integer(t, LOOP_I32, AS_DATA)};
    LLVMTypeRef pointer = LLVMTypeOf(args[0]);
    llvm_intrinsic(t, "llvm.prefetch", &pointer, 1, args, 4);
}
