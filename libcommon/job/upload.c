#include "job/upload.h"

#include <stdlib.h>

#include "base/memory.h"
#include "input/rclone.h"
#include "input/store.h"

/* While this is there, the output is ours to clear. It becomes _SUCCESS. */
#define UNFINISHED "_UNFINISHED"
/* Where a new output waits until all of it has arrived. Readers pass over the name. */
#define INCOMING "_INCOMING"

struct survey {
	const char *output;
	bool found, whole, unfinished;
};

static int
survey_object(const struct object *o, void *survey, struct error *e)
{
	struct survey *s = survey;
	const char *name = o->name + strlen(s->output);

	(void)e;
	name += *name == '/';
	s->found = true;
	s->whole |= strcmp(name, "_SUCCESS") == 0;
	s->unfinished |= strcmp(name, UNFINISHED) == 0;
	return 0;
}

int
upload_survey(const char *output, struct error *e)
{
	struct survey s = {output};

	if (store_list(output, 0, NULL, survey_object, &s, e) < 0)
		return -1;
	return s.whole        ? OUTPUT_WHOLE
	       : s.unfinished ? OUTPUT_UNFINISHED
	       : s.found      ? OUTPUT_FOREIGN
	                      : OUTPUT_ABSENT;
}

#define COPYING                                                                                    \
	"--transfers=8", "--s3-chunk-size=16M", "--retries=3", "--copy-links", "--exclude=/_SUCCESS"

struct names {
	char *output, *unfinished, *success, *incoming, *mark;
};

static int
add_parts(const char *directory, const struct names *n, struct error *e)
{
	struct error ignored;

	if (RCLONE(e, "copyto", "--", n->mark, n->unfinished) < 0)
		return -1;
	if (RCLONE(e, "sync", COPYING, ("--exclude=/" UNFINISHED), "--ignore-times", "--",
	           directory, n->output) == 0)
		return 0;
	if (RCLONE(&ignored, "delete", ("--exclude=/" UNFINISHED), "--", n->output) < 0 ||
	    RCLONE(&ignored, "deletefile", "--", n->unfinished) < 0)
		return fail_at(e, "some parts may be left, with no _SUCCESS");
	return -1;
}

static int
replace_parts(const char *directory, const struct names *n, struct error *e)
{
	struct error ignored;

	if (RCLONE(e, "sync", COPYING, "--ignore-times", "--", directory, n->incoming) < 0) {
		if (RCLONE(&ignored, "purge", "--", n->incoming) < 0)
			return fail_at(e, "some new parts may be left in " INCOMING);
		return -1;
	}
	if (RCLONE(e, "copyto", "--", n->mark, n->unfinished) < 0 ||
	    RCLONE(e, "deletefile", "--", n->success) < 0 ||
	    RCLONE(e, "delete", ("--exclude=/" UNFINISHED), ("--exclude=/" INCOMING "/**"),
	           "--rmdirs", "--", n->output) < 0 ||
	    RCLONE(e, "copy", COPYING, "--", n->incoming, n->output) < 0)
		return -1;
	return RCLONE(e, "purge", "--", n->incoming);
}

int
upload(const char *directory, const char *output, bool replaces, struct error *e)
{
	char *spelling = store_spelling(output);
	const struct names n = {spelling, store_join(spelling, UNFINISHED),
	                        store_join(spelling, "_SUCCESS"), store_join(spelling, INCOMING),
	                        format_string("%s/_SUCCESS", directory)};
	int result = (replaces ? replace_parts : add_parts)(directory, &n, e);

	if (result == 0)
		result = RCLONE(e, "moveto", "--", n.unfinished, n.success);
	free(n.output);
	free(n.unfinished);
	free(n.success);
	free(n.incoming);
	free(n.mark);
	return result < 0 ? fail_at(e, "%s: cannot put the output there", SHOW(output)) : 0;
}

int
upload_unmark(const char *output, struct error *e)
{
	char *spelling = store_spelling(output), *mark = store_join(spelling, "_SUCCESS");
	int result = RCLONE(e, "deletefile", "--", mark);

	free(mark);
	free(spelling);
	return result;
}
