#ifndef NNC_FRONTEND_WARNING_H
#define NNC_FRONTEND_WARNING_H

/* One line on standard error, unless this thread has printed the same line before. */
void warn_user(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
