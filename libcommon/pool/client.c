#include "pool/client.h"

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "net/dial.h"
#include "os/tree.h"
#include "pool/submission.h"
#include "shuffle/tree_transfer.h"

#define PATIENCE_SECONDS 10.0
/* What a step returns when the master has gone, and nothing has been done that cannot be again. */
enum { INTERRUPTED = -2, TRIES_MOST = 20 };

static const char *
from_environment(const char *given, const char *variable)
{
	const char *value = given != NULL ? given : getenv(variable);

	return value != NULL && *value != '\0' ? value : NULL;
}

const char *
master_addresses(const struct options *o)
{
	return from_environment(o->master, "MR_MASTER");
}

int
client_open(struct client *c, const struct options *o, struct error *e)
{
	const char *key = from_environment(o->plan.cluster.key_file, "MR_KEY_FILE");

	*c = (struct client){master_addresses(o),
	                     .conn = blocking_conn_new((struct connection){-1}, 0)};
	if (c->addresses == NULL)
		return fail(e, FAULT_USAGE, "no master: give --master ADDRESS, or set MR_MASTER");
	return key != NULL ? keyring_load(&c->keys, key, e) : 0;
}

void
client_close(struct client *c)
{
	blocking_conn_close(&c->conn);
	keyring_free(&c->keys);
}

static int
send_request(struct client *c, struct bytes request, struct error *e)
{
	struct dialling d = {c->addresses, &c->keys, PATIENCE_SECONDS, -1, .awaits_start = true};

	blocking_conn_close(&c->conn);
	if (dial(&d, &c->conn.connection, e) < 0)
		return -1;
	return blocking_conn_write(&c->conn, request, e) < 0 ? INTERRUPTED : 0;
}

static int
copy_text(struct client *c, struct tsv_line *line, FILE *to, struct error *e)
{
	char chunk[16 * KIB];
	ssize_t got;

	c->conn.announced = tsv_take_number(line, INT64_MAX);
	while ((got = c->conn.source.read(&c->conn.source, chunk, sizeof chunk, e)) > 0)
		if (fwrite(chunk, 1, (size_t)got, to) < (size_t)got)
			return fail_errno(e, "cannot write");
	return (int)got;
}

/* Up to "done". */
static int
take_answer(struct client *c, struct answer_taker program_mask, struct error *e)
{
	bool has_text = false;
	struct tsv_line line;

	while (blocking_conn_read_line(&c->conn, &line, e) > 0) {
		const char *kind = tsv_take(&line);

		if (strcmp(kind, "done") == 0)
			return 0;
		if (strcmp(kind, "error") == 0) {
			const enum fault fault = fault_named(tsv_take(&line));

			return fail(e, fault, "%s", tsv_take(&line));
		}
		if (strcmp(kind, "text") == 0 || strcmp(kind, "message") == 0) {
			has_text |= *kind == 't';
			if (copy_text(c, &line, *kind == 't' ? program_mask.text : stderr, e) < 0)
				return -1;
		} else if (program_mask.visit != NULL) {
			program_mask.visit(kind, &line, program_mask.context);
		}
	}
	fail(e, FAULT_SYSTEM, "the master has hung up");
	return has_text ? -1 : INTERRUPTED;
}

/* tree is NULL, or a directory to send once the master has agreed. */
static int
exchange(struct client *c, struct bytes request, const char *tree_transfer,
         struct answer_taker program_mask, struct error *e)
{
	int result = INTERRUPTED;

	for (int tries = 0; result == INTERRUPTED && tries < TRIES_MOST; tries++) {
		if (tries > 0 && program_mask.visit != NULL)
			program_mask.visit("again", &(struct tsv_line){0}, program_mask.context);
		if ((result = send_request(c, request, e)) == 0)
			result = take_answer(c, program_mask, e);
		if (result == 0 && tree_transfer != NULL) {
			struct error unsent;
			const bool is_whole =
			    tree_transfer_send(&c->conn, tree_transfer, &unsent) == 0;

			/* The master may have said why it stopped us. */
			c->conn.seconds = is_whole ? 0 : 1;
			result = take_answer(c, program_mask, e);
			c->conn.seconds = 0;
		}
	}
	blocking_conn_close(&c->conn);
	return result < 0 ? -1 : 0;
}

int
client_ask(struct client *c, struct answer_taker program_mask, struct error *e, const char *shape,
           ...)
{
	struct buffer request = {0};
	va_list words;
	int result;

	va_start(words, shape);
	tsv_add_list(&request, shape, words);
	va_end(words);
	result = exchange(c, buffer_bytes(&request), NULL, program_mask, e);
	buffer_free(&request);
	return result;
}

static const char *
or_empty(const char *text)
{
	return text != NULL ? text : "";
}

struct job_id {
	char text[JOB_ID_SIZE + 1];
};

/* The client names the job, so that to submit it again after a hang-up makes no second one. */
static int
client_submit(struct client *c, const struct options *o, bool waits, struct job_id *id,
              struct error *e)
{
	struct work_dirs place = {0};
	struct buffer request = {0};
	char *directory = NULL;
	int result = -1;

	if (invent_job_id(id->text, e) == 0 &&
	    work_dirs_add(&place, o->plan.resources.scratch.items[0], id->text, CLAIM_ANY, NULL,
	                  e) > 0) {
		directory = format_string("%s" GIVEN_NAME, place.directories.items[0]);
		result = mkdir(directory, 0700) < 0
		             ? fail_errno(e, "%s", SHOW(directory))
		             : submission_make(&o->plan, &o->watch, waits, directory, e);
	}
	tsv_add(&request, "ssssssss", "submit", id->text,
	        o->name != NULL               ? o->name
	        : o->plan.output.path != NULL ? basename(o->plan.output.path)
	                                      : "",
	        priority_name(o->priority), or_empty(o->pool), or_empty(o->queue),
	        or_empty(o->viewers), or_empty(o->controllers));
	if (result == 0)
		result = exchange(c, buffer_bytes(&request), directory,
		                  (struct answer_taker){stdout}, e);
	work_dirs_close(&place, false);
	buffer_free(&request);
	free(directory);
	return result;
}

static void
show_progress(const char *kind, struct tsv_line *line, void *bar)
{
	struct job_progress progress;

	if (strcmp(kind, "progress") == 0 && (progress = progress_read(line), !line->bad))
		progress_draw(bar, &progress);
	else
		progress_erase(bar);
}

int
client_wait(struct client *c, const struct options *o, const char *id, struct error *e)
{
	struct progress bar = progress_for(&o->watch);
	int result =
	    client_ask(c, (struct answer_taker){stdout, show_progress, &bar}, e, "ss", "wait", id);

	progress_erase(&bar);
	buffer_free(&bar.status);
	return result;
}

static int
client_save(struct client *c, const char *verb, const char *id, const char *path, struct error *e)
{
	FILE *to = fopen(path, "we");
	int result;

	if (to == NULL)
		return fail_errno(e, "%s", SHOW(path));
	result = client_ask(c, (struct answer_taker){to}, e, "sssss", "show", id, verb, "", "");
	return fclose(to) == EOF && result == 0 ? fail_errno(e, "%s: cannot write", SHOW(path))
	                                        : result;
}

int
client_run_job(const struct options *o, struct error *e)
{
	struct client client;
	struct job_id id;
	struct error unsaved;
	int result =
	    client_open(&client, o, e) < 0 ? -1 : client_submit(&client, o, !o->submit, &id, e);

	if (result == 0 && o->submit) {
		puts(id.text);
	} else if (result == 0) {
		if (o->watch.verbose)
			warnx("submitted as job %s", id.text);
		if ((result = client_wait(&client, o, id.text, e)) == 0 &&
		    o->watch.counters != NULL)
			result = client_save(&client, "totals", id.text, o->watch.counters, e);
		if (o->watch.report != NULL &&
		    client_save(&client, "report", id.text, o->watch.report, &unsaved) < 0)
			warnx("warning: --report: %s", unsaved.text);
	}
	client_close(&client);
	return result;
}
