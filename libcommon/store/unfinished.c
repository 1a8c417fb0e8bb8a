#include "store/unfinished.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/memory.h"
#include "store/rclone.h"
#include "store/store.h"

int
refuse_unfinished(const char *path, struct error *e)
{
	if (strcmp(basename(path), UNFINISHED) != 0)
		return 0;
	return fail(e, FAULT_DATA,
	            "%s: this output is only partly uploaded; wait for its job, or run that again",
	            SHOW(path));
}

int
refuse_unfinished_in(const char *path, size_t plain, struct bytes pattern, struct error *e)
{
	char *rest = format_string("%.*s", (int)(pattern.size - plain), pattern.data + plain);
	const bool matches =
	    *rest == '\0' || fnmatch(rest, path + plain, FNM_PATHNAME | FNM_LEADING_DIR) == 0;

	free(rest);
	return matches ? refuse_unfinished(path, e) : 0;
}

/* A user may have no right to look above a name, so rclone's failure is not ours. */
static int
look_for(const char *root, struct bytes markers, struct error *e)
{
	char *spelling = store_spelling(root), *marker;
	struct buffer found = {0};
	int result = 0;

	(void)!rclone_run((const char *[]){"lsf", "-R", "--files-only", "--files-from-raw=-",
	                                   "--no-traverse", "--", spelling, NULL},
	                  markers, NULL, &found, e);
	if (found.size > 0) {
		marker = format_string("%s%.*s", root, (int)strcspn(buffer_string(&found), "\n"),
		                       buffer_string(&found));
		result = refuse_unfinished(marker, e);
		free(marker);
	}
	buffer_free(&found);
	free(spelling);
	return result;
}

int
refuse_unfinished_above(const char *name, struct error *e)
{
	/* The names of a long list mostly share a directory, and each look runs rclone. */
	static struct buffer last;
	const struct bytes directory = bytes_between(name, basename(name));
	char *root = store_root(name);
	struct buffer markers = {0};
	int result = 0;

	if (strlen(root) > store_prefix(name) && !bytes_equal(directory, buffer_bytes(&last))) {
		const char *start = name + strlen(root);

		for (const char *slash = start - 1; slash != NULL; slash = strchr(slash + 1, '/'))
			buffer_printf(&markers, "%.*s" UNFINISHED "\n", (int)(slash + 1 - start),
			              start);
		if ((result = look_for(root, buffer_bytes(&markers), e)) == 0)
			buffer_set(&last, directory);
	}
	buffer_free(&markers);
	free(root);
	return result;
}
