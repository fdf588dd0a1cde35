/* Files that appear whole or not at all, and files read in place. Errors (NNC_ERROR_BYTES) name the path. */
#ifndef NNC_FILE_H
#define NNC_FILE_H

#include <stdbool.h>
#include <stdio.h>

/* Write to `stream` without checking, then commit or discard. A device or a pipe is written directly. */
typedef struct {
    FILE *stream;
    char *path, *temporary;
} nnc_new_file;

bool nnc_file_create(nnc_new_file *file, const char *path, char *error);
/* Puts the file in place of any older one. If it or an earlier write failed, the older one stays. */
bool nnc_file_commit(nnc_new_file *file, char *error);
void nnc_file_discard(nnc_new_file *file);

bool nnc_file_write(const char *path, const void *data, size_t size, char *error);
/* Makes the folder and its parents, where they are missing. */
bool nnc_make_folder(const char *path, char *error);

/* A whole file, mapped if it is a regular one and otherwise read. */
typedef struct {
    const char *data;
    size_t size;
    bool mapped;
} nnc_file_view;

bool nnc_file_open(nnc_file_view *view, const char *path, char *error);
/* Hints that a part has been read, so that it need not stay in this process's memory. */
void nnc_file_release(const nnc_file_view *view, const char *part, size_t size);
void nnc_file_close(nnc_file_view *view);

#endif
