/* setting.h - a member of a struct that has a name, and a value as text. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Our programs, as bits. */
enum program_mask {
	SPLIT = 1 << 0,
	MAP = 1 << 1,
	SPILL = 1 << 2,
	MERGE = 1 << 3,
	REDUCE = 1 << 4,
	CAT = 1 << 5,
	WORKER = 1 << 6,
	MASTER = 1 << 7,
	JOB = 1 << 8,
	FETCH = 1 << 9,
	SERVE = 1 << 10,
	POOL = 1 << 11,
	JOIN = 1 << 12,
	/* What a stage does in a job, for the settings that it then needs. */
	READER = 1 << 15, /* reads the pieces */
	WRITER = 1 << 13, /* writes a part of the output */
};

/* Which results a setting can change. CHANGES_PARTS: which tasks or parts there are. */
enum effect { CHANGES_NOTHING, CHANGES_PARTS, CHANGES_OUTPUT, CHANGES_REDUCE, CHANGES_MAP };

enum toggle { TOGGLE_UNSET, TOGGLE_OFF, TOGGLE_ON };

enum setting_type {
	SETTING_FLAG,    /* bool */
	SETTING_TOGGLE,  /* enum toggle, which a name that starts with "no-" turns off */
	SETTING_TEXT,    /* char *, owned */
	SETTING_COMMAND, /* the same, but it may be given only once */
	SETTING_LIST,    /* struct strings */
	SETTING_HOSTS,   /* the same, and a value may hold several */
	SETTING_ENV,     /* the same, of NAME=VALUE */
	SETTING_NUMBER,  /* uint64_t */
	SETTING_SIZE,    /* uint64_t, in bytes */
	SETTING_REAL,    /* double: seconds or a percentage */
	SETTING_CHOICE,  /* an enum, whose values count from least */
	SETTING_INPUT    /* for the plan to store */
};

struct setting {
	const char *name; /* the long option that sets it */
	char letter;
	enum setting_type type;
	size_t offset;
	unsigned given_to; /* the programs that a job starts with it */
	enum effect effect;
	uint64_t least, most;
	const char *words;   /* the choices, as "a|b"; or words for numbers from UINT64_MAX down */
	bool is_both_phases; /* it sets an array of two, each of which is also a setting */
	bool may_be_empty;
};

enum { MAX_SLOTS = 4096 };

/* One of a SETTING_HOSTS: HOST, or HOST:SLOTS. */
struct ssh_host {
	struct bytes destination;
	uint64_t slots; /* 0 if it gives none, and UINT64_MAX if they are no number from 1 */
};

struct ssh_host ssh_host_of(const char *text);

/* A table ends with a row that has no name. Returns NULL if no row has this one. */
const struct setting *setting_named(const struct setting *table, const char *name);

static inline bool
setting_takes_value(const struct setting *s)
{
	return s->type != SETTING_FLAG && s->type != SETTING_TOGGLE;
}

/* Store a value in the struct at base. Failure is a FAULT_USAGE that names the option. */
int setting_parse(const struct setting *s, void *base, const char *value, struct error *e)
    MUST_CHECK;

/* value is "" for a setting that takes none. */
typedef void setting_visitor(const struct setting *s, const char *value, void *context);

/* Visit the values that would turn defaults into base. Equal structs give equal values. */
void settings_visit(const struct setting *table, const void *base, const void *defaults,
                    setting_visitor *visit, void *context);
/* A visitor that appends an "option" line to a buffer. */
setting_visitor setting_write;
/* One that adds the words of a command line to a struct strings. */
setting_visitor setting_add_arguments;
void settings_free(const struct setting *table, void *base);
