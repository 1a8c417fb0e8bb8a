#define DEFINING_ERRORS
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sysexits.h>

#include "base/tsv_line.h"

static const char *const fault_names[FAULT_COUNT] = {
    [FAULT_SYSTEM] = "system",   [FAULT_USAGE] = "usage",     [FAULT_DATA] = "data",
    [FAULT_MEMORY] = "memory",   [FAULT_COMMAND] = "command", [FAULT_UNRUNNABLE] = "unrunnable",
    [FAULT_SEGMENT] = "segment", [FAULT_TIMEOUT] = "timeout", [FAULT_BUSY] = "busy",
};

static void
compose(struct error *e, const char *format, va_list arguments, const char *cause)
{
	vsnprintf(e->text, sizeof e->text, format, arguments);
	if (cause != NULL) {
		size_t used = strlen(e->text);

		snprintf(e->text + used, sizeof e->text - used, ": %s", cause);
	}
}

int
fail(struct error *e, enum fault fault, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	compose(e, format, arguments, NULL);
	va_end(arguments);
	e->number = 0;
	e->segment[0] = '\0';
	e->is_stdout = false;
	return blame(e, fault);
}

int
fail_errno(struct error *e, const char *format, ...)
{
	int cause = errno;
	va_list arguments;

	va_start(arguments, format);
	compose(e, format, arguments, strerror(cause));
	va_end(arguments);
	errno = e->number = cause;
	e->segment[0] = '\0';
	e->is_stdout = false;
	return blame(e, FAULT_SYSTEM);
}

int
fail_at(struct error *e, const char *format, ...)
{
	const struct error cause = *e;
	va_list arguments;

	va_start(arguments, format);
	compose(e, format, arguments, cause.text);
	va_end(arguments);
	return -1;
}

int
blame(struct error *e, enum fault fault)
{
	e->fault = fault;
	return -1;
}

const char *
fault_name(enum fault fault)
{
	return fault_names[fault < FAULT_COUNT ? fault : FAULT_SYSTEM];
}

enum fault
fault_named(const char *name)
{
	return (enum fault)(find_choice(name, fault_names, FAULT_COUNT) % FAULT_COUNT);
}

int
fault_exit_status(enum fault fault)
{
	if (fault == FAULT_BUSY)
		return EX_TEMPFAIL;
	return fault == FAULT_USAGE ? 2 : 1;
}

struct shown
show(struct bytes data)
{
	struct shown shown = {""};
	char *to = shown.text;

	for (size_t i = 0; i < data.size; i++) {
		uint8_t c = (uint8_t)data.data[i];

		if (to > shown.text + sizeof shown.text - sizeof "\\x00...") {
			memcpy(to, "...", sizeof "...");
			break;
		}
		if (c == '\t' || c == '\n' || c == '\r')
			to = stpcpy(to, c == '\t' ? "\\t" : c == '\n' ? "\\n" : "\\r");
		else if (c < ' ' || c == 0x7f)
			to += snprintf(to, sizeof "\\x00", "\\x%02x", c);
		else
			*to++ = (char)c;
	}
	return shown;
}
