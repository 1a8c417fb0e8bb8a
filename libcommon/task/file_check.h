/*
 * file_check.h - notice what commands miss or leave behind on a machine that lacks the caller's
 * files.
 *
 * The attempt's tracer lists each path that a command looks for and does not find, under the name
 * that it would have for the caller. Most such files are nowhere, and only the master can tell. So
 * the worker sends it the list before the attempt's end, and therefore before any commit.
 *
 * A machine that has the caller's files lists only those that are missed in the private directory
 * of a job that ships some.
 */
#pragma once

#include "task/misses.h"

bool checks_files(const struct attempt *a);

/* The attempt's commands were not traced, for that reason. */
void file_check_give_up(const struct attempt *a, const char *reason);
/* Once the commands have succeeded: fail if they have left a file that is about to be deleted. */
int file_check_leftovers(const struct attempt *a, struct error *e) MUST_CHECK;

typedef void message_reporter(void *context, struct typed_line message);
/* Once the attempt has ended: report what it missed, unless that has been sent before. */
void file_check_report(const struct attempt *a, struct recent_lines *sent, message_reporter *report,
                       void *context);
