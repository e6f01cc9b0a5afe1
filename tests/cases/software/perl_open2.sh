#!/bin/bash
# Perl writes all of a filter's input before it reads any output.
# needs: perl
# arch: x86_64
# run: bash {src}
# verdict: deadlock
# wait: perl pipe tr
# wait: tr pipe perl
# cycle: perl tr

exec perl -MIPC::Open2 -e '
    open2(my $from, my $to, "tr", "a-z", "A-Z");
    $| = 1;
    print "ready\n";
    print $to "line $_\n" for 1 .. 1000000;
    print <$from>;'
