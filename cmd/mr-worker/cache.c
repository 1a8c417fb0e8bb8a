#include "cache.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/graft.h"
#include "base/memory.h"
#include "base/tree.h"
#include "job/manifest.h"

enum { TRIES = 3 };

struct cache
cache_open(const char *scratch, uint64_t size_most, struct pass *pass, const char *address)
{
	struct cache c = {format_string("%s/mr-cache-%u", scratch, (unsigned)geteuid()), size_most,
	                  .master = peer_new(pass), .address = address};
	struct stat st;

	if (size_most > 0)
		mkdir(c.directory, 0700);
	if (lstat(c.directory, &st) < 0 || !S_ISDIR(st.st_mode) || st.st_uid != geteuid()) {
		free(c.directory);
		c.directory = NULL;
	}
	return c;
}

/* Whatever it was copied from, a file is believed only by its digest. */
static int
make_file(struct source *from, const char *digest, const char *path, mode_t mode, struct error *e)
{
	int fd =
	    (unlink(path), open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode | S_IRUSR));
	int result = fd < 0 ? fail_errno(e, "%s", SHOW(path)) : source_copy(from, fd, path, e);
	struct hex found;

	close_fd(&fd);
	if (result < 0 || digest_file(path, &found, e) < 0)
		return -1;
	return strcmp(found.text, digest) == 0 ? 0 : fail(e, FAULT_SYSTEM, "it arrived damaged");
}

static bool
copy_kept(const char *kept, const char *digest, const char *path, mode_t mode)
{
	struct error ignored;
	struct fd_source file = fd_source(open_file(kept, O_RDONLY, &ignored), kept);
	const bool copied =
	    file.fd >= 0 && make_file(&file.source, digest, path, mode, &ignored) == 0;

	if (copied)
		futimens(file.fd, NULL);
	close_fd(&file.fd);
	return copied;
}

static int
download(struct cache *c, const char *digest, const char *path, mode_t mode, struct error *e)
{
	if (peer_open(&c->master, c->address, e) < 0)
		return -1;
	peer_ask(&c->master, "shipped", "s", digest);
	if (peer_answer(&c->master, e) != ANSWER_OK)
		return -1;
	return make_file(&c->master.channel.source, digest, path, mode, e);
}

static void
keep(struct cache *c, const char *path, const char *kept)
{
	char *unfinished = format_string("%s.%d", kept, (int)getpid());
	struct error ignored;
	struct stat st;

	if (stat(path, &st) == 0 && c->added + (uint64_t)st.st_size <= c->size_most &&
	    graft(path, unfinished, GRAFT_COPY | GRAFT_UNSYNCED, &ignored) == 0 &&
	    rename(unfinished, kept) == 0)
		c->added += (uint64_t)st.st_size;
	unlink(unfinished);
	free(unfinished);
}

int
cache_get(struct cache *c, const char *digest, const char *path, mode_t mode, struct error *e)
{
	char *kept = c->directory != NULL ? format_string("%s/%s", c->directory, digest) : NULL;
	int result = 0;

	if (kept == NULL || !copy_kept(kept, digest, path, mode)) {
		for (unsigned tries = 1;
		     (result = download(c, digest, path, mode, e)) < 0 && tries < TRIES;)
			back_off(tries++);
		if (result == 0 && kept != NULL)
			keep(c, path, kept);
	}
	free(kept);
	return result < 0 ? fail_at(e, "cannot fetch %s", SHOW(basename(path))) : 0;
}

struct inventory {
	struct kept_file {
		char *path;
		uint64_t size;
		struct timespec used;
	} * files;
	size_t count;
};

static int
list_file(const char *path, const struct stat *st, void *inventory, struct error *e)
{
	struct inventory *all = inventory;

	(void)e;
	if (S_ISREG(st->st_mode)) {
		const struct kept_file file = {copy_string(path), (uint64_t)st->st_size,
		                               st->st_mtim};

		APPEND(all->files, all->count, file);
	}
	return 0;
}

static int
newest_first(const void *first, const void *second)
{
	const struct timespec a = ((const struct kept_file *)first)->used,
	                      b = ((const struct kept_file *)second)->used;

	return a.tv_sec != b.tv_sec ? (a.tv_sec < b.tv_sec ? 1 : -1) : (int)(b.tv_nsec - a.tv_nsec);
}

void
cache_close(struct cache *c)
{
	struct inventory all = {0};
	struct error ignored;
	uint64_t size = 0;

	if (c->directory != NULL && tree_walk(c->directory, list_file, &all, &ignored) < 0)
		c->size_most = UINT64_MAX; /* another worker is trimming it */
	if (all.count > 0)
		qsort(all.files, all.count, sizeof *all.files, newest_first);
	for (size_t i = 0; i < all.count; i++) {
		if ((size += all.files[i].size) > c->size_most)
			unlink(all.files[i].path);
		free(all.files[i].path);
	}
	free(all.files);
	free(c->directory);
	peer_close(&c->master);
}
