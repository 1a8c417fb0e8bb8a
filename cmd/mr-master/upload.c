#include "upload.h"

#include <stdlib.h>

#include "base/memory.h"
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

static int
run(const char *const words[], struct error *e)
{
	struct buffer printed = {0};
	int result = rclone_run(words, bytes_of(""), NULL, &printed, e);

	buffer_free(&printed);
	return result;
}

#define RCLONE(e, ...) run((const char *[]){__VA_ARGS__, NULL}, e)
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
	if (RCLONE(e, "sync", COPYING, "--exclude=/" UNFINISHED, "--ignore-times", "--", directory,
	           n->output) == 0)
		return 0;
	if (RCLONE(&ignored, "delete", "--exclude=/" UNFINISHED, "--", n->output) == 0)
		RCLONE(&ignored, "deletefile", "--", n->unfinished);
	return -1;
}

static int
replace_parts(const char *directory, const struct names *n, struct error *e)
{
	struct error ignored;

	if (RCLONE(e, "sync", COPYING, "--ignore-times", "--", directory, n->incoming) < 0) {
		RCLONE(&ignored, "purge", "--", n->incoming);
		return -1;
	}
	if (RCLONE(e, "copyto", "--", n->mark, n->unfinished) < 0 ||
	    RCLONE(e, "deletefile", "--", n->success) < 0 ||
	    RCLONE(e, "delete", "--exclude=/" UNFINISHED, "--exclude=/" INCOMING "/**", "--",
	           n->output) < 0)
		return -1;
	return RCLONE(e, "move", COPYING, "--exclude=/" INCOMING "/**", "--delete-empty-src-dirs",
	              "--", n->incoming, n->output);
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
