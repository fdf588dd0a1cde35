#include "codegen/jit/image.h"

#include "ir/support/integers.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *data;
    const Elf64_Shdr *sections;
    int section_count;
    uint64_t *places; /* of each section in the image; 0 for one that is left out */
} Object;

static Object place_sections(Arena *arena, Bytes bytes, size_t *end) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes.data;
    Object object = {bytes.data, (const Elf64_Shdr *)(bytes.data + header->e_shoff), header->e_shnum,
                     NEW(arena, uint64_t, header->e_shnum)};
    for (int i = 0; i < object.section_count; i++) {
        const Elf64_Shdr *section = &object.sections[i];
        if (section->sh_type != SHT_PROGBITS || !(section->sh_flags & SHF_ALLOC)) continue;
        object.places[i] = round_up((int64_t)*end, max_of((int64_t)section->sh_addralign, 64));
        *end = object.places[i] + section->sh_size;
    }
    return object;
}

static const void *contents(const Object *object, uint32_t section) {
    return object->data + object->sections[section].sh_offset;
}

static const char *name_of(const Object *object, uint32_t symbol_table, const Elf64_Sym *symbol) {
    return (const char *)contents(object, object->sections[symbol_table].sh_link) + symbol->st_name;
}

/* An AArch64 instruction's 12-bit offset within a page counts in units of what it accesses. */
static uint32_t page_offset(uint64_t target, int log2_unit) { return (uint32_t)(target & 0xfff) >> log2_unit << 10; }

static bool patch(uint32_t *word, uint32_t type, uint64_t place, uint64_t target) {
    uint32_t pages = (uint32_t)((target >> 12) - (place >> 12));
    switch (type) {
    case R_X86_64_PC32: *word = (uint32_t)(target - place); return true;
    case R_AARCH64_ADR_PREL_PG_HI21: *word |= (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5; return true;
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: *word |= page_offset(target, 0); return true;
    case R_AARCH64_LDST16_ABS_LO12_NC: *word |= page_offset(target, 1); return true;
    case R_AARCH64_LDST32_ABS_LO12_NC: *word |= page_offset(target, 2); return true;
    case R_AARCH64_LDST64_ABS_LO12_NC: *word |= page_offset(target, 3); return true;
    case R_AARCH64_LDST128_ABS_LO12_NC: *word |= page_offset(target, 4); return true;
    default: return false;
    }
}

static bool relocate(const Object *object, uint32_t section, char *image, Error *error) {
    const Elf64_Shdr *header = &object->sections[section];
    const Elf64_Rela *relocations = contents(object, section);
    const Elf64_Sym *symbols = contents(object, header->sh_link);
    for (size_t i = 0; i < header->sh_size / sizeof *relocations; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (symbol->st_shndx >= object->section_count || !object->places[symbol->st_shndx])
            return fail(error, "a kernel refers to '%s', outside itself", name_of(object, header->sh_link, symbol));
        uint64_t place = object->places[header->sh_info] + relocations[i].r_offset;
        uint64_t target = object->places[symbol->st_shndx] + symbol->st_value + relocations[i].r_addend;
        uint32_t type = ELF64_R_TYPE(relocations[i].r_info), word = 0;
        memcpy(&word, image + place, sizeof word);
        if (!patch(&word, type, place, target))
            return fail(error, "a kernel has a relocation of unknown type %u", type);
        memcpy(image + place, &word, sizeof word);
    }
    return true;
}

static void list_kernels(const Object *object, uint32_t section, uint64_t *offsets) {
    const Elf64_Sym *symbols = contents(object, section);
    for (size_t i = 0; i < object->sections[section].sh_size / sizeof *symbols; i++) {
        if (ELF64_ST_TYPE(symbols[i].st_info) != STT_FUNC) continue;
        long kernel = strtol(name_of(object, section, &symbols[i]) + strlen(IMAGE_PREFIX), NULL, 10);
        offsets[kernel] = object->places[symbols[i].st_shndx] + symbols[i].st_value;
    }
}

static bool add_object(const Object *object, char *image, Error *error) {
    for (int i = 0; i < object->section_count; i++)
        if (object->places[i]) memcpy(image + object->places[i], contents(object, i), object->sections[i].sh_size);
    for (int i = 0; i < object->section_count; i++) {
        const Elf64_Shdr *section = &object->sections[i];
        if (section->sh_type == SHT_SYMTAB) list_kernels(object, i, (uint64_t *)image);
        if (section->sh_type == SHT_RELA && object->places[section->sh_info] && !relocate(object, i, image, error))
            return false;
    }
    return true;
}

bool image_link(Arena *arena, const Bytes *objects, int object_count, int kernel_count, Bytes *image, Error *error) {
    Object *placed = NEW(arena, Object, object_count);
    image->size = max_of(kernel_count, 1) * sizeof(uint64_t);
    for (int i = 0; i < object_count; i++) placed[i] = place_sections(arena, objects[i], &image->size);
    image->data = arena_alloc(arena, image->size);
    for (int i = 0; i < object_count; i++)
        if (!add_object(&placed[i], image->data, error)) return false;
    return true;
}
