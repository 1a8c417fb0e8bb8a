/* fingerprint.c - one hash for all the inputs. */
#include <unistd.h>

#include "base/hash.h"
#include "os/parallel.h"
#include "os/tree.h"
#include "split/file_list.h"
#include "trace/state.h"

static int
stat_regular(int in, const char *path, struct stat *st, struct error *e)
{
	if ((strcmp(path, "-") == 0 ? fstat(in, st) : stat(path, st)) < 0)
		return fail_errno(e, "%s", SHOW(path));
	/* The size of a file in /proc or /sys says nothing of what it holds. */
	if (!S_ISREG(st->st_mode) || starts_with(path, "/proc/") || starts_with(path, "/sys/"))
		return fail(e, FAULT_DATA, "%s is not a file that can be compared",
		            SHOW(input_name(path)));
	return 0;
}

static int
add_input(int in, const struct piece *p, uint64_t *hash, uint64_t *settling, struct error *e)
{
	struct stat st;

	*hash = hash_bytes(bytes_of(p->path), hash_number(p->mapper, *hash));
	if (p->in_store) {
		*hash = piece_fingerprint(p, *hash);
		return 0;
	}
	if (stat_regular(in, p->path, &st, e) < 0)
		return -1;
	*hash = change_stamp(&st, *hash);
	if (strcmp(p->path, "-") == 0)
		*hash = hash_number((uint64_t)lseek(in, 0, SEEK_CUR), *hash);
	*settling = MAX(*settling, stamp_settles_in(&st));
	return 0;
}

int
split_fingerprint(const struct split *split, uint64_t *hash, struct error *e)
{
	struct piece wholes[FILE_BATCH];
	uint64_t settling = 0;
	struct file_list file_list;
	struct stat st;
	ssize_t count;

	*hash = 0;
	for (size_t i = 0; i < split->plan->input.count; i++) {
		const struct input_path *in = &split->plan->input.paths[i];

		if (in->is_list && strcmp(in->path, "-") == 0)
			return fail(e, FAULT_DATA,
			            "the names on standard input can be read only once");
		if (in->is_list && stat_regular(split->in, in->path, &st, e) < 0)
			return -1;
	}
	for (count = file_list_make(&file_list, split, e);
	     count >= 0 && (count = file_list_next(&file_list, wholes, FILE_BATCH, e)) > 0;)
		for (ssize_t i = 0; i < count; i++)
			if (add_input(split->in, &wholes[i], hash, &settling, e) < 0)
				count = -1;
	file_list_free(&file_list);
	if (count < 0)
		return -1;
	/* A change is then either made before our caller reads the file, or shows in its stamp. */
	usleep((useconds_t)settling * 1000);
	*hash |= 1;
	return 0;
}
