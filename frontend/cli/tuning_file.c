#include "frontend/cli/tuning_file.h"

#include "frontend/cli/task.h"
#include "runtime/os/file.h"

#include <jansson.h>
#include <string.h>

enum { FORMAT = 1, MOST_CHOICES = 1 << 16 };

bool tuning_file_new(Arena *arena, Device device, TuningFile *file, Error *error) {
    nnc_opencl_info info;
    Target target;
    if (!nnc_opencl_describe(device.number, &info, error->message) || !device_target(device, &target, error))
        return false;
    *file = (TuningFile){.device = arena_format(arena, "%s", info.name),
                         .group_size = target.group_size,
                         .local_bytes = target.local_bytes,
                         .compute_units = target.cores};
    return true;
}

Target tuning_file_target(const TuningFile *file) {
    Target target = target_opencl(NNC_PLAN_OPENCL_GPU, file->group_size, file->local_bytes, 0);
    target.cores = file->compute_units;
    target.tuning = &file->tuning;
    return target;
}

bool tuning_file_write(const TuningFile *file, const char *path, Error *error) {
    json_t *choices = json_array();
    EACH (choice, file->tuning.choices)
        json_array_append_new(choices, json_pack("[Ii]", (json_int_t)choice->key, choice->candidate));
    json_t *json =
        json_pack("{si ss si si si so}", "nnc_tuning", FORMAT, "device", file->device, "group_size", file->group_size,
                  "local_bytes", file->local_bytes, "compute_units", file->compute_units, "choices", choices);
    if (!json) return fail(error, "cannot write %s: the device's name is not UTF-8", path);
    nnc_new_file out;
    bool created = nnc_file_create(&out, path, error->message);
    if (created) {
        json_dumpf(json, out.stream, 0);
        fputc('\n', out.stream);
    }
    json_decref(json);
    return created && nnc_file_commit(&out, error->message);
}

static bool parse_choices(Arena *arena, const json_t *choices, Tuning *tuning, Error *error) {
    if (!json_is_array(choices) || json_array_size(choices) > MOST_CHOICES)
        return fail(error, "expected a list of at most %d choices", MOST_CHOICES);
    for (size_t c = 0; c < json_array_size(choices); c++) {
        json_int_t key, candidate;
        if (json_unpack(json_array_get(choices, c), "[II!]", &key, &candidate) != 0 || key < 0 || key > UINT32_MAX ||
            candidate < 0 || candidate >= MOST_CANDIDATES)
            return fail(error, "choice %zu is not a kernel's key and a candidate below %d", c + 1, MOST_CANDIDATES);
        PUSH(arena, tuning->choices, (TunedChoice){(uint32_t)key, (int32_t)candidate});
    }
    return true;
}

static bool parse(Arena *arena, json_t *json, TuningFile *file, Error *error) {
    json_int_t format, group_size, local_bytes, units;
    const char *device;
    json_t *choices;
    json_error_t fault;
    if (json_unpack_ex(json, &fault, 0, "{sI ss sI sI sI so}", "nnc_tuning", &format, "device", &device, "group_size",
                       &group_size, "local_bytes", &local_bytes, "compute_units", &units, "choices", &choices) != 0)
        return fail(error, "%s", fault.text);
    if (format != FORMAT) return fail(error, "its format is %lld, and this nnc reads %d", format, FORMAT);
    if (group_size < 1 || group_size > INT32_MAX || local_bytes < 0 || local_bytes > INT32_MAX || units < 1 ||
        units > MOST_UNITS)
        return fail(error, "its device's limits are out of range");
    *file = (TuningFile){.device = arena_format(arena, "%s", device),
                         .group_size = (int)group_size,
                         .local_bytes = (int)local_bytes,
                         .compute_units = (int)units};
    return parse_choices(arena, choices, &file->tuning, error);
}

static bool read_file(Arena *arena, const char *path, TuningFile *file, Error *error) {
    nnc_file_view view;
    if (!nnc_file_open(&view, path, error->message)) return false;
    json_error_t fault;
    json_t *json = json_loadb(view.size ? view.data : "", view.size, 0, &fault);
    nnc_file_close(&view);
    bool parsed = json ? parse(arena, json, file, error) : fail(error, "line %d: %s", fault.line, fault.text);
    json_decref(json);
    return parsed ||
           fail(error, "%s is not a whole tuning file: %s. `nnc tune` writes a new one", path, error->message);
}

static const char *device_text(Arena *arena, const TuningFile *file) {
    return arena_format(arena, "%s (%d compute units, work-groups of %d with %d bytes)", file->device,
                        file->compute_units, file->group_size, file->local_bytes);
}

bool load_tuning(Arena *arena, Options *options, Error *error) {
    if (!options->tuning) return true;
    TuningFile *file = NEW(arena, TuningFile, 1), here;
    if (!read_file(arena, options->tuning, file, error)) return false;
    bool compiles_ahead = options->backends.count > 0;
    if (compiles_ahead) here = *file;
    else if (!tuning_file_new(arena, instance_options(options, 0).device, &here, error)) return false;
    const char *made_on = device_text(arena, file), *runs_on = device_text(arena, &here);
    if (strcmp(made_on, runs_on) == 0) options->tuned = file;
    else warn_user("%s is passed over: it was made on %s, and this is %s", options->tuning, made_on, runs_on);
    return true;
}
