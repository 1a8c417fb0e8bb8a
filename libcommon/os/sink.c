#include "os/sink.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/scan.h"

int
sink_store(struct sink *s, struct bytes data, struct error *e)
{
	if (write_fully(s->fd, s->name, data, e) < 0)
		return -1;
	if (s->durable)
		syncer_note(&s->syncer, s->fd, data.size);
	return 0;
}

int
sink_write(struct sink *s, struct bytes data, struct error *e)
{
	if (data.size == 0)
		return 0;
	if (s->stats != NULL && s->counter != NO_COUNTER)
		task_stats_count(s->stats, s->counter, scan_count(data, s->terminator), data.size);
	s->mid_record = data.data[data.size - 1] != s->terminator;
	return s->put != NULL ? s->put(s, data, e) : sink_store(s, data, e);
}

int
sink_drain(struct sink *s, struct source *from, struct error *e)
{
	char *chunk = reallocate(NULL, CHUNK_SIZE, 1);
	ssize_t got;

	while ((got = from->read(from, chunk, CHUNK_SIZE, e)) > 0)
		if (sink_write(s, (struct bytes){chunk, (size_t)got}, e) < 0)
			break;
	free(chunk);
	if (got != 0)
		return -1;
	return sink_write(s, (struct bytes){&s->terminator, s->mid_record && !s->verbatim}, e);
}

int
sink_filter(struct sink *s, const struct command *command, struct stream *input, struct error *e)
{
	struct filter filter;
	struct bytes chunk;
	int got;

	if (command == NULL) {
		while ((got = input->next(input, &chunk, e)) > 0)
			if (sink_write(s, chunk, e) < 0)
				return -1;
		return got;
	}
	if (filter_start(&filter, command, input, e) < 0)
		return -1;
	got = sink_drain(s, &filter.source, e);
	filter_close(&filter);
	return got;
}

int
sink_finish(struct sink *s, int result, struct error *e)
{
	if (result == 0 && s->put != NULL)
		result = s->put(s, bytes_of(""), e);
	if (result == 0 && s->durable)
		result = syncer_finish(&s->syncer, s->fd, s->name, e);
	syncer_await(&s->syncer);
	return result;
}
