/* parcel.h - a tree of files over a channel: how an attempt's results reach the master. */
#pragma once

#include "net/channel.h"

/* Send what is below a directory: files, directories and symbolic links. */
int parcel_send(struct channel *c, const char *directory, struct error *e) MUST_CHECK;
/* Make that directory, and sync it if it is to last. Nothing lands outside it. */
int parcel_receive(struct channel *c, const char *directory, bool durable, struct error *e)
    MUST_CHECK;
