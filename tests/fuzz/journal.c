/* Replaying any journal, torn or with checksums that hold, stops at the end of a line. */
#include <stdio.h>

#include "fuzz.h"
#include "proto/journal.h"

static bool
visit(const struct journal_record *r, void *plan)
{
	const struct setting *s =
	    r->kind == RECORD_OPTION ? setting_named(plan_settings, r->option.name) : NULL;
	struct error e;

	return s == NULL || plan_set(plan, s, r->option.value, &e) == 0;
}

static void
replay(int fd)
{
	struct plan plan = plan_new();
	char path[32], last = '\n';
	struct error e;
	int64_t sound;

	snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
	sound = journal_read(path, visit, &plan, &e);
	assert(sound <= 0 || (pread(fd, &last, 1, sound - 1) == 1 && last == '\n'));
	(void)!plan_compile(&plan, MASTER, &e);
	plan_free(&plan);
	close(fd);
}

/* The same lines, with a right checksum in place of each first word. */
static int
sealed_file_of(struct bytes text)
{
	int fd = file_of(bytes_of(""));
	const char *tab, *stop;
	struct error e;

	while ((tab = memchr(text.data, '\t', text.size)) != NULL &&
	       (stop = memchr(tab, '\n', (size_t)(bytes_end(text) - tab))) != NULL) {
		if (journal_append(fd, "", bytes_between(tab + 1, stop + 1), &e) < 0)
			abort();
		text = bytes_between(stop + 1, bytes_end(text));
	}
	return fd;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes text = {(const char *)data, size};

	replay(file_of(text));
	replay(sealed_file_of(text));
	return 0;
}
