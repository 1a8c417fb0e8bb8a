/* recorder.h - work out, from the paths that commands use, what their result depends on. */
#pragma once

#include "base/io.h"

enum access {
	ACCESS_LOOK,
	ACCESS_READ,
	ACCESS_WRITE,
	ACCESS_CREATE,  /* if it does not exist */
	ACCESS_REPLACE, /* what it holds is then the command's own, whatever was there */
	/* Only an observer is told of the rest. */
	ACCESS_LIST,
	ACCESS_PYTHON_LIST, /* the same, but it may be Python's second search there for modules */
	ACCESS_LINK         /* a program such as find takes a symbolic link for what it is */
};

struct recorder;

typedef void access_observer(const char *path, enum access access, struct recorder *r,
                             void *context);

struct recorder_settings {
	const struct strings *own; /* directories whose files are the job's, and do not count */
	const struct strings *unlisted; /* paths that the job makes, and listings leave out */
	uint64_t memory;                /* 0 to keep none */
	bool is_portable;               /* another machine may have to check the dependencies */
	access_observer *observe; /* NULL, or what is told of every access, even if none is kept */
	void *context;
};

/* Who lists a directory. Python lists its script's, or the working one, to find modules. */
struct lister {
	bool is_python, is_working_directory;
	unsigned looks; /* how often it looked up the absolute path just before opening it */
};

/* It lasts as long as the process. */
struct recorder *recorder_new(const struct recorder_settings *settings);
/* Call these before the access takes place. Paths are absolute. */
void recorder_add(struct recorder *r, const char *given, enum access access);
void recorder_add_listing(struct recorder *r, const char *given, struct lister lister);
void recorder_add_link(struct recorder *r, const char *given);
/* The dependencies cannot be known, for that reason. */
void recorder_give_up(struct recorder *r, const char *reason);
/* Append the dependencies, in the same order for every attempt that has the same. */
void recorder_write(struct recorder *r, struct buffer *to);
