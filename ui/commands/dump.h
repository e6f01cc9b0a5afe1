/* `hangtrace dump`, and the program with no command. */
#pragma once

/* As dump_command.run, but opens the ncurses view on a terminal unless told where to write. */
int dump_or_explore(int argc, char **argv);
