/* generate - write one of the benchmark's inputs. The same arguments always give the same bytes. */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/tsv_line.h"

#define USAGE "usage: generate records|text|log|csv BYTES"
#define PICK(random, array) ((array)[below(random, LENGTH(array))])

/* SplitMix64. Any state is a good seed, so a word or a name can be spelled from its number. */
struct random {
	uint64_t state;
};

static uint64_t
draw(struct random *r)
{
	uint64_t n = r->state += 0x9e3779b97f4a7c15;

	n = (n ^ n >> 30) * 0xbf58476d1ce4e5b9;
	n = (n ^ n >> 27) * 0x94d049bb133111eb;
	return n ^ n >> 31;
}

/* The limit is at most 2^32. */
static uint64_t
below(struct random *r, uint64_t limit)
{
	return (draw(r) >> 32) * limit >> 32;
}

static void
add_random(struct buffer *to, struct random *r, size_t size, char least, char most)
{
	char *at = buffer_reserve(to, size);

	for (size_t i = 0; i < size; i++)
		*at++ = (char)(least + (int)below(r, (uint64_t)(most - least) + 1));
	buffer_extend_to(to, at);
}

/* One of 2^19 words, after Zipf's law: each doubling of rank is as likely as any other. */
static void
add_word(struct buffer *to, struct random *r)
{
	uint64_t doublings = below(r, 19), first = (uint64_t)1 << doublings;
	struct random spelling = {first + below(r, first)};

	add_random(to, &spelling, 1 + doublings / 3 + below(&spelling, 4), 'a', 'z');
}

struct generator {
	struct random random;
	uint64_t size; /* of the whole input */
	struct buffer out, line;
};

/* Each of these makes g->line, without its newline. */
typedef void line_maker(struct generator *g);

/* 100 bytes: a key of ten printable characters, and a value. */
static void
make_record(struct generator *g)
{
	add_random(&g->line, &g->random, 10, ' ', '~');
	buffer_add_byte(&g->line, '\t');
	add_random(&g->line, &g->random, 88, 'A', 'Z');
}

static void
make_sentence(struct generator *g)
{
	add_word(&g->line, &g->random);
	for (uint64_t more = 4 + below(&g->random, 15); more > 0; more--) {
		buffer_add_byte(&g->line, ' ');
		add_word(&g->line, &g->random);
	}
}

/* A few users are busy and most are not. A user has seven requests on average, at any size. */
static void
add_user(struct buffer *to, struct random *r, uint64_t log_size)
{
	uint64_t population = log_size / 490 + 1;
	struct random spelling = {below(r, below(r, population) + 1)};

	buffer_add_byte(to, 'u');
	add_random(to, &spelling, 8, 'a', 'z');
}

static void
add_url(struct buffer *to, struct random *r)
{
	static const char *const sections[] = {"/articles/", "/images/", "/products/", "/search/"};
	static const char *const endings[] = {".html", ".html",   ".png",
	                                      "/",     "?page=2", "?ids=3,14"};

	buffer_add(to, bytes_of(PICK(r, sections)));
	add_word(to, r);
	buffer_add_byte(to, '/');
	add_word(to, r);
	buffer_add(to, bytes_of(PICK(r, endings)));
}

#define LOG_HEADER "user,time,url,bytes,status,agent\n"

/* A request from one day, in no order. Some fields hold commas and quotes, to give CSV work. */
static void
make_request(struct generator *g)
{
	static const uint64_t statuses[] = {200, 200, 200, 200, 200, 206, 304, 404};
	static const char *const agents[] = {"Firefox/128.0 (Linux)", "Chrome/126 (Win, x64)",
	                                     "Safari/17.5 (iPhone)", "Crawler \"polite\" 2.1"};
	const uint64_t midnight = 1700006400;
	struct random *r = &g->random;
	struct buffer *line = &g->line;

	add_user(line, r, g->size);
	buffer_add_byte(line, '\t');
	buffer_add_decimal(line, midnight + below(r, UINT64_C(24) * 60 * 60));
	buffer_add_byte(line, '\t');
	add_url(line, r);
	buffer_add_byte(line, '\t');
	buffer_add_decimal(line, below(r, (uint64_t)256 << below(r, 12)));
	buffer_add_byte(line, '\t');
	buffer_add_decimal(line, PICK(r, statuses));
	buffer_add_byte(line, '\t');
	buffer_add(line, bytes_of(PICK(r, agents)));
}

/* Add a tab-separated line as CSV, with every field quoted. */
static void
add_as_csv(struct buffer *to, struct bytes line)
{
	buffer_add_byte(to, '"');
	for (size_t i = 0; i < line.size; i++)
		if (line.data[i] == '\t')
			buffer_add(to, bytes_of("\",\""));
		else if (line.data[i] == '"')
			buffer_add(to, bytes_of("\"\""));
		else
			buffer_add_byte(to, line.data[i]);
	buffer_add_byte(to, '"');
}

static const struct kind {
	const char *name, *header;
	line_maker *make_line;
	void (*add_line)(struct buffer *to, struct bytes line);
} kinds[] = {
    {"records", "", make_record, buffer_add},
    {"text", "", make_sentence, buffer_add},
    {"log", "", make_request, buffer_add},
    {"csv", LOG_HEADER, make_request, add_as_csv},
};

static void
flush(struct buffer *out)
{
	struct error e;

	if (write_fully(STDOUT_FILENO, "standard output", buffer_bytes(out), &e) < 0)
		errx(EXIT_FAILURE, "%s", e.text);
	out->size = 0;
}

/* The size is counted before quoting, so that a log and a CSV of one size hold the same rows. */
static void
generate(const struct kind *kind, uint64_t size)
{
	struct generator g = {.size = size};

	buffer_add(&g.out, bytes_of(kind->header));
	for (uint64_t made = 0; made < size; made += g.line.size + 1) {
		g.line.size = 0;
		kind->make_line(&g);
		kind->add_line(&g.out, buffer_bytes(&g.line));
		buffer_add_byte(&g.out, '\n');
		if (g.out.size >= CHUNK_SIZE)
			flush(&g.out);
	}
	flush(&g.out);
	buffer_free(&g.out);
	buffer_free(&g.line);
}

int
main(int argc, char *argv[])
{
	uint64_t size;

	if (argc != 3 || !parse_number(argv[2], 1, 1024 * GIB, &size))
		errx(2, USAGE);
	for (size_t i = 0; i < LENGTH(kinds); i++)
		if (strcmp(argv[1], kinds[i].name) == 0) {
			generate(&kinds[i], size);
			return 0;
		}
	errx(2, USAGE);
}
