#include "ui/cli/suggest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/strings.h"

enum { LONGEST_WORD = 32 };

/* The insertions, deletions, changes and swaps of neighbours that turn one into the other. */
static size_t edit_distance(const char *typed, const char *word)
{
    size_t rows = strnlen(typed, LONGEST_WORD), columns = strnlen(word, LONGEST_WORD);
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = { { 0 } };

    for (size_t i = 0; i <= LONGEST_WORD; i++)
        cost[i][0] = cost[0][i] = i;
    for (size_t i = 1; i <= rows; i++)
        for (size_t j = 1; j <= columns; j++) {
            bool same = tolower((unsigned char)typed[i - 1]) == word[j - 1];
            size_t gap = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            cost[i][j] = MIN(gap, cost[i - 1][j - 1] + !same);
            if (i > 1 && j > 1 && typed[i - 1] == word[j - 2] && typed[i - 2] == word[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    const char *typed = suggestion->typed;
    size_t distance = edit_distance(typed, candidate), length = strlen(typed);
    bool close =
        distance <= MAX(length / 3, 1) || (length >= 2 && string_starts_with(candidate, typed));

    if (close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
