/* json.h - print JSON. */
#pragma once

#include <stdio.h>

/*
 * Print what comes before, as it is, and then a string. What is not UTF-8 becomes U+FFFD. It has
 * no "<", so it can stand in an HTML page.
 */
void json_string(FILE *to, const char *before, const char *text);
/* The size of the UTF-8 character that a string starts with, or 0 if it is not one. */
size_t utf8_size(const char *start);
