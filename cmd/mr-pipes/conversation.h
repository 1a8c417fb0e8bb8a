/* conversation.h - one task of a Pipes program, from its first message to its last. */
#pragma once

#include "hadoop/task.h"

pipes_runner converse;
