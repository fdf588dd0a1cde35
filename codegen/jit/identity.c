#include "codegen/jit/identity.h"

#include "ir/support/integers.h"

#include <link.h>
#include <string.h>

typedef ElfW(Phdr) Segment;

static bool holds_this_code(const struct dl_phdr_info *object) {
    uintptr_t own = (uintptr_t)holds_this_code - object->dlpi_addr;
    for (const Segment *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && own - segment->p_vaddr < segment->p_memsz) return true;
    return false;
}

/* A note is a header, its owner's name and its content, and the last two are padded. */
static bool digest_build_id(Digest *digest, const char *notes, const Segment *segment) {
    int64_t alignment = max_of((int64_t)segment->p_align, sizeof(ElfW(Word)));
    for (const char *next = notes; next < notes + segment->p_memsz;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)next;
        const char *content = next + round_up((int64_t)sizeof *note + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && strcmp(next + sizeof *note, ELF_NOTE_GNU) == 0) {
            digest_bytes(digest, content, note->n_descsz);
            return true;
        }
        next = content + round_up(note->n_descsz, alignment);
    }
    return false;
}

static int visit_object(struct dl_phdr_info *object, size_t size, void *digest) {
    (void)size;
    if (!holds_this_code(object)) return false;
    for (const Segment *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        const char *start = (const char *)(object->dlpi_addr + segment->p_vaddr); // NOLINT(performance-no-int-to-ptr)
        if (segment->p_type == PT_NOTE && digest_build_id(digest, start, segment)) return true;
    }
    return false;
}

bool digest_compiler(Digest *digest) { return dl_iterate_phdr(visit_object, digest); }
