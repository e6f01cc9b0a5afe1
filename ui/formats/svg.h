/* The wait-for graph as an SVG element. The web page's style sheet colours it. */
#pragma once

#include <stdio.h>

#include "ui/formats/layout/wait_tree.h"

void svg_write_graph(FILE *out, const struct wait_tree *graph);
